from chatops.model.contract import Prompt, RawCall
from chatops.model.embedded import remedies
from tests.model.asking import WEATHER, called, user


def prompt(*messages):
    return Prompt(list(messages), messages[-1]["content"], 100, [WEATHER])


def test_control_markers_are_removed_everywhere():
    text = "a<|im_<|im_end|>end|>b"
    cleaned = remedies.without_markers(prompt(user([{"type": "text", "text": text}]), *called("f", text, text)))
    assert "<|im_end|>" not in repr(cleaned) and cleaned.query.endswith("b")


def test_the_choosing_step_sees_no_prose_and_no_results():
    prose = {"role": "assistant", "content": "Sunny."}
    call, result = called("get_weather", "{}", "sunny")
    chosen = remedies.choosing(prompt(user("Hi"), prose, user("Weather?"), call, result, prose, user("And Rome?")))
    assert chosen.messages == [user("Weather?"), call | {"content": ""}, user("And Rome?")]


def test_the_answering_step_sees_no_calls_and_only_this_turns_results():
    earlier = [user("Oslo?"), *called("get_weather", "{}", "snow"), {"role": "assistant", "content": "Snowing."}]
    *history, last = remedies.answering(prompt(*earlier, user("Rome?"), *called("get_weather", "{}", "sun"))).messages
    assert history == [earlier[0], earlier[-1]]
    assert last["content"].startswith("Rome?\n\nThe tools returned:\nThe exact result of get weather is sun.\nAnswer")


def test_an_invented_value_is_dropped():
    def kept(location, question):
        call = RawCall("1", "get_weather", f'{{"location":"{location}","unit":"celsius"}}')
        return remedies.grounded([call], prompt(user(question)))[0].arguments

    assert kept("New York", "What is new, and the weather?") == '{"unit":"celsius"}'
    assert "London, UK" in kept("London, UK", "weather in london")
