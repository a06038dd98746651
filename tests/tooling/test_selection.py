import json

from chatops import Tool
from chatops.tooling.selection import ToolIndex


def made(name, description="", /, **properties):
    return Tool.from_schema(name, {"type": "object", "properties": properties}, description=description)


def ranked(tools, text):
    return [tool.name for tool in ToolIndex(tools).rank(text)]


def test_the_right_function_is_among_the_first_fifteen(data):
    cases = [json.loads(line) for line in (data / "bfcl/multiple.jsonl").read_text().splitlines()]
    tools = {}
    for function in (function for case in cases for function in case["functions"]):
        properties = function["parameters"]["properties"]
        described = {name: {"description": value.get("description", "")} for name, value in properties.items()}
        tools[function["name"]] = made(function["name"].replace(".", "_"), function["description"], **described)
    index = ToolIndex(tools.values())

    found = sum(
        tools[next(iter(case["ground_truth"][0]))] in index.rank(case["messages"][-1]["content"])[:15] for case in cases
    )

    print(f"{found} of {len(cases)} questions, {len(tools)} tools")
    assert found / len(cases) >= 0.95


def test_names_are_split_and_words_stemmed():
    tools = [made("k8s_listHTTPRoutes"), made("restart-service"), made("getURLs")]
    assert ranked(tools, "which http route?") == ["k8s_listHTTPRoutes"]
    assert ranked(tools, "Restarting the services") == ["restart-service"]
    assert ranked(tools, "a url") == ["getURLs"]


def test_a_name_counts_for_more_than_a_description_and_that_for_more_than_a_parameter():
    tools = [made("z", "Pay.", kind={"enum": ["invoice"]}), made("b", "Invoice."), made("invoice", "Pay.")]
    assert ranked(tools, "invoice") == ["invoice", "b", "z"]


def test_a_word_that_all_take_as_a_parameter_still_counts_in_a_name():
    tools = [made(name, namespace={}) for name in ("listPods", "listNamespacedPods", "listNodes")]
    assert ranked(tools, "pods in a namespace")[0] == "listNamespacedPods"


def test_ties_do_not_depend_on_the_order_of_loading():
    tools = [made(name, "Deploy.") for name in ("x", "y", "z")]
    assert ranked(tools, "deploy") == ranked(reversed(tools), "deploy") == ["x", "y", "z"]


def test_scripts_without_spaces_match():
    assert ranked([made("x", "查询天气"), made("y", "重启服务")], "北京天气怎么样") == ["x"]


def test_nothing_matches_filler_or_an_empty_index():
    assert ranked([made("x", "The state of a host.")], "what is the") == []
    assert ranked([], "anything") == []
