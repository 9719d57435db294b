"""Fails if the shared libraries export too much or too little.

Usage: check_exports.py PREFIX BUILD, a shared install and any build with its tests.
"""

import re
import subprocess
import sys
from pathlib import Path

prefix, build = map(Path, sys.argv[1:])


def symbols(files, *options):
    listing = subprocess.check_output(["nm", "--demangle", *options, *files], text=True)
    return set(re.findall(r"^[0-9a-f ]{16} [A-Za-z] (.*)$", listing, re.M))


libraries = list(prefix.rglob("libcrewpool*.so"))
exported = symbols(libraries, "--dynamic", "--defined-only")
used_by_addons = symbols(libraries, "--dynamic", "--undefined-only")
used_by_addons |= {symbol.replace("typeinfo for", "typeinfo name for") for symbol in used_by_addons}

headers = "".join(path.read_text() for path in prefix.rglob("*.hpp"))
public_classes = set(re.findall(r"(?:class|struct) (?:CREWPOOL_\w*API )?(\w+)[^;{()]*\{", headers))
public_functions = set(re.findall(r"CREWPOOL_\w*API [^;{(]*?(\w+)\(", headers))


def is_in_headers(symbol):
    name = re.fullmatch(r"(?:[\w -]+ (?:for|to) )?crewpool::(?:durable::|this_task::)?(?:detail::)?([\w:~]+).*", symbol)
    if not name:
        return False
    *scopes, last = name[1].split("::")
    if " for " in symbol:  # a virtual table or type information
        return public_classes.issuperset([*scopes, last])
    return public_classes.issuperset(scopes) if scopes else last in public_functions


problems = [f"exported, but internal: {symbol}" for symbol in exported - used_by_addons
            if not is_in_headers(symbol)]

# The manual's examples and the stress program use much of the interface, and nothing else.
users = [path for folder in ("docs", "stress") for path in (build / "tests" / folder).rglob("*.o")]
called = symbols(users, "--undefined-only") - symbols(users, "--defined-only")
problems += [f"called, but not exported: {symbol}" for symbol in called - exported
             if re.match(r"([\w -]+ (for|to) )?crewpool::", symbol)]

sys.exit("\n".join(sorted(problems)) or None)
