"""Fails if crewpool has left its mark on a parent project. Usage: check_subproject.py BUILD"""

import json
import re
import sys
from pathlib import Path

build = Path(sys.argv[1])
problems = []

cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))
for name in ("BUILD_TESTING", "CMAKE_BUILD_TYPE", "CMAKE_PROJECT_VERSION", "CMAKE_INSTALL_LIBDIR",
             "CPACK_PACKAGE_CONTACT", "GTest_DIR"):
    if cache.get(name):
        problems.append(f"the cache has {name}={cache[name]}")

commands = json.loads((build / "compile_commands.json").read_text())
[command] = [entry["command"] for entry in commands if entry["file"].endswith("consumer/main.cpp")]
own = "-Wall -Wextra -Wpedantic -Wconversion -Werror -fvisibility=hidden -c -o".split()
own += cache["CMAKE_CXX_FLAGS"].split()
needed = re.compile(r"-I.*/include|-std=gnu\+\+23|-pthread|-DCREWPOOL_SHARED")
for flag in command.split():
    if flag.startswith("-") and flag not in own and not needed.fullmatch(flag):
        problems.append(f"the parent is compiled with {flag}")

problems += [f"{path} is built, but not linked" for path in build.rglob("libcrewpool_*")
             if not re.match(r"libcrewpool_(module|cron)\.", path.name)]  # the importer links these
problems += [f"{path} is fetched" for path in build.glob("_deps/*-src") if path.name != "crewpool-src"]

sys.exit("\n".join(problems) or None)
