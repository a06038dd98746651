"""Checks what a team keeps in its folder."""

import asyncio
import fnmatch
import os
from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack, closing
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..engine.access.misspellings import check_spelling
from ..engine.access.profiles import check_folders
from ..engine.access.rights import check_roles
from ..engine.tool_calls.built_ins import CHAT_BUILT_INS
from ..knowledge.folder import scan
from ..knowledge.library import Knowledge
from ..tooling.catalog import gather_tools
from ..tooling.folder import load_file, tool_files, with_options
from ..tooling.modules import FolderModules
from ..tooling.tool import Tool
from ..tooling.toolset import ToolSet
from ..triggers import check_triggers, lacks_token
from .finding import Finding, Findings, counted, fault, note, ok
from .offline import with_stand_in_secrets
from .tool_file_checks import check_service, functions_under_an_if


class FolderChecks:
    """Run `check_tools` first: roles and profiles are checked against the tools that it could load."""

    def __init__(self, settings: Settings, offline: bool) -> None:
        self._settings = settings
        self._offline = offline
        self._tools: list[Tool] = []
        self._all_tools_loaded = False
        self._conditional_tools: set[str] = set()
        self._prefixes_switched_off: set[str] = set()

    async def check_tools(self) -> Findings:
        os.environ.update(self._settings.environment)  # tool files read their variables as they load
        files = tool_files(self._settings)
        loaded: list[Tool | ToolSet] = []
        complete = True
        async with AsyncExitStack() as stack:
            modules = stack.enter_context(closing(FolderModules(self._settings.tools_dir)))
            for file in files:
                items: list[Tool | ToolSet] = []
                problems = [finding async for finding in self._load_tool_file(file, modules, stack, into=items)]
                loaded += items
                for finding in problems:
                    complete = False
                    yield finding
                if problems:
                    continue
                self._note_what_is_switched_off(file, has_tools=bool(items))
                if not self._offline:
                    async for finding in check_service(file, modules.load(file), items):
                        yield finding
            self._tools = with_options(await gather_tools(loaded), self._settings)
        self._all_tools_loaded = complete
        yield ok(f"{counted(len(self._tools), 'tool')} loaded from {self._settings.tools_dir}/.")

        names = [tool.name for tool in self._tools]
        for pattern in self._settings.tools:
            for finding in self._check_tool_pattern(f'[tools."{pattern}"]', pattern, names):
                yield finding

    async def check_documents(self) -> Findings:
        settings = self._settings
        with TemporaryDirectory(prefix="chatops-") as scratch:
            if self._offline:  # then the check leaves no index in the folder
                settings = settings.model_copy(update={"cache_dir": Path(scratch)})
            async with Knowledge(settings, progress=True) as knowledge:
                await knowledge.ready()
        for problem in knowledge.problems:
            yield fault(problem, "Mend the file, or move it out of the folder.")
        if not knowledge.problems:
            files = await asyncio.to_thread(scan, settings.knowledge_dir)
            yield ok(f"{counted(len(files), 'document')} read from {settings.knowledge_dir}/.")

    async def check_roles(self) -> Findings:
        check_roles(self._settings, self._tools)
        yield ok(f"{counted(len(self._settings.roles), 'role')} defined.")

    async def check_access(self) -> Findings:
        """Says who may ask. Only that shows a list which was meant for the whole bot, but is below a profile."""
        settings = self._settings
        allowed = "Everybody" if settings.allow is None else ", ".join(settings.allow) or "Nobody"
        exceptions = f", except {', '.join(settings.deny)}" if settings.deny else ""
        yield ok(f"{allowed} may ask{exceptions}.")
        for channel, profile in settings.channels.items():
            for key in ("allow", "deny"):
                is_only_here = key in profile.model_fields_set and key not in settings.model_fields_set
                if is_only_here and channel != "*":
                    yield note(
                        f'{key} below [channels."{channel}"] applies only there. '
                        "If it is meant for the whole bot, move it above the first table."
                    )

    async def check_profiles(self) -> Findings:
        profiles = self._settings.channels
        tool_names = [tool.name for tool in (*CHAT_BUILT_INS, *self._tools)]
        findings: list[Finding] = []
        for channel_pattern, profile in profiles.items():
            table = f'[channels."{channel_pattern}"]'
            for pattern in profile.tools:
                findings += self._check_tool_pattern(f"{pattern!r} in {table}", pattern, tool_names)
        for problem in check_folders(self._settings):
            findings.append(fault(problem, "Correct the name, or make the folder."))
        for finding in findings or [ok(f"{counted(len(profiles), 'profile')} defined.")]:
            yield finding

    async def check_triggers(self) -> Findings:
        settings = with_stand_in_secrets(self._settings) if self._offline else self._settings
        if lacks_token(settings):
            yield fault("Nothing can call the hooks.", "Set CHATOPS_HOOK_TOKEN, and give it to the sender.")
        check_triggers(settings)
        hooks = counted(len(settings.hooks), "hook")
        schedules = counted(len(settings.schedules), "schedule")
        yield ok(f"{hooks} and {schedules} defined.")

    async def _load_tool_file(
        self, file: Path, modules: FolderModules, stack: AsyncExitStack, into: list[Tool | ToolSet]
    ) -> Findings:
        """Yields a finding for each part that is not loaded. Tool sets stay open until `stack` closes."""
        try:
            items = await asyncio.to_thread(list, load_file(modules, file))
        except ChatopsError as error:
            yield fault(error)
            return
        for item in items:
            if isinstance(item, ToolSet):
                if self._offline and item.needs_server:
                    yield note(f"{file}: Tools that a server lists were not checked.")
                    continue
                stack.push_async_callback(item.close)
                try:
                    await item.open()
                except ChatopsError as error:
                    yield fault(f"{file}: {error}")
                    continue
            into.append(item)

    def _note_what_is_switched_off(self, file: Path, has_tools: bool) -> None:
        """A team's CI lacks the variables that switch tools on."""
        functions = functions_under_an_if(file)
        decorated = [function.name for function in functions if function.decorator_list]
        self._conditional_tools.update(decorated)
        if functions and not decorated and not has_tools:  # the names are a server's, or in another file
            self._prefixes_switched_off.add(f"{file.stem}_")

    def _check_tool_pattern(self, subject: str, pattern: str, tool_names: Collection[str]) -> Iterator[Finding]:
        if fnmatch.filter(tool_names, pattern):
            return
        if fnmatch.filter(self._conditional_tools, pattern) or pattern.startswith(tuple(self._prefixes_switched_off)):
            if not self._offline:  # the start would take it for a misspelling of a similar tool
                check_spelling(self._settings, self._tools)
            yield note(f"{subject} matches only tools that are switched off here, as by an unset variable.")
        elif not self._all_tools_loaded:
            yield note(f"{subject} matches none of the tools that could be loaded.")
        else:
            similar = get_close_matches(pattern, tool_names, n=1)
            advice = f"Did you mean {similar[0]}?" if similar else "`chatops tools` lists them."
            yield fault(f"{subject} matches no tool.", advice)
