"""What Doxygen lets pass: undocumented concepts, empty classes and enumerators, names that the
module lacks, and dead links in the manual. `make docs` runs this from the repository's root, after
Doxygen."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree


def undocumented():
    for file in Path("build/docs/xml").glob("*crewpool*.xml"):
        for node in ElementTree.parse(file).iter():
            if node.tag == "enumvalue" or node.get("kind") in ("concept", "class", "struct"):
                if node.get("prot") != "private" and not len(node.find("briefdescription")):
                    yield f"{node.findtext('compoundname') or node.findtext('name')} has no comment"


def included_by(path, found):
    text = Path("include", path).read_text(encoding="utf-8")
    for header in set(re.findall(r"#include <(crewpool/.*)>", text)) - found:
        found.add(header)
        included_by(header, found)
    return found


def missing_from_module():
    module = "crewpool/crewpool.cppm"
    headers = included_by(module, set())
    exported = re.findall(r"using (.*);", Path("include", module).read_text(encoding="utf-8"))
    for file in Path("build/docs/xml").glob("*crewpool*.xml"):
        scope = ElementTree.parse(file).find("compounddef")
        is_namespace = scope.get("kind") == "namespace"
        for node in scope.iter("memberdef") if is_namespace else [scope]:
            name = node.findtext("qualifiedname") or node.findtext("compoundname")
            is_public = re.fullmatch(r"crewpool(::this_task)?::[^:<]+", name)
            if is_public and node.find("location").get("file") in headers and name not in exported:
                yield f"{module} does not export {name}"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def dead_links():
    for pattern in "*.md", "docs/*.md", "examples/*/*.md":
        for page in Path().glob(pattern):
            for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    yield f"{page}: the link to {link} is dead"


sys.exit("\n".join([*undocumented(), *missing_from_module(), *dead_links()]) or 0)
