"""The process in which the library is measured. It prints the CPU seconds and the seconds of a question's second run.

Arguments: the question, how many messages come before it, and the starter whose tools the model gets, if any.
"""

import asyncio
import json
import sys
import time
from importlib import import_module

from chatops import Say, Tool


async def main(question, messages, starter=None):
    members = vars(import_module(f"chatops.starter_tools.{starter}")).values() if starter else ()
    say = Say(tools=[each for each in members if isinstance(each, Tool)], previous_messages=int(messages))
    memory = {"query": "How many pods of the checkout service were ready after the last rollout?"}
    await say(memory)
    memory["_say"]["history"] *= int(messages) // 2
    memory["query"] = question
    stored = json.dumps(memory)
    await say(json.loads(stored))  # to warm up
    used, began = time.process_time(), time.monotonic()
    await say(json.loads(stored))
    print(time.process_time() - used, time.monotonic() - began)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
