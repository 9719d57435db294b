"""What Doxygen lets pass: undocumented concepts, empty classes and enumerators, and dead links in
the manual. `make docs` runs this from the repository's root, after Doxygen."""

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


sys.exit("\n".join([*undocumented(), *dead_links()]) or 0)
