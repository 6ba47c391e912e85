"""No two types of one namespace share a name, which would silently break the one-definition rule."""

import re
from collections import defaultdict

import pytest

# The format leaves what is directly in a namespace unindented, and names the namespace at its end.
OPENS = re.compile(r"(?:inline )?namespace ?([\w:]*) \{")
DEFINES = re.compile(r"(?:struct|class|union|enum class|enum) (?:alignas\(\w+\) )?(\w+)(?: final)?(?: : [^{;]+)? \{")


def types_in(text):
    namespaces = []
    for line in text.splitlines():
        if opened := OPENS.fullmatch(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINES.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def clashes(texts):
    files = defaultdict(set)
    for file, text in texts.items():
        for name in types_in(text):
            # The int8 kernels are compiled into namespaces of their own.
            files[name.replace("DUSKNET_ISA", "int8") if "/simd/int8/" in file else name].add(file)
    return {name: sorted(found) for name, found in files.items() if len(found) > 1}


def test_each_type_is_defined_in_one_file(root):
    sources = [file for folder in ("src", "tests", "tools") for file in (root / folder).rglob("*")]
    texts = {str(file): file.read_text(encoding="utf-8") for file in sources if file.suffix in (".h", ".cpp", ".cu")}
    assert any("dusknet::Shape" in types_in(text) for text in texts.values())
    assert clashes(texts) == {}


@pytest.mark.parametrize(
    ("other", "is_found"),
    [
        ("namespace a {\nclass Box : public Base {\n};\n}  // namespace a", True),
        ("namespace a {\nnamespace {\n}  // namespace\nenum class Box { one };\n}  // namespace a", True),
        ("namespace a {\nstruct Box;\n}  // namespace a", False),
        ("namespace a::b {\nstruct Box {};\n}  // namespace a::b", False),
        ("namespace a {\nnamespace {\nstruct Box {};\n}  // namespace\n}  // namespace a", False),
    ],
)
def test_a_second_definition_is_found(other, is_found):
    found = clashes({"one.h": "namespace a {\nstruct Box {};\n}  // namespace a", "other.h": other})
    assert found == ({"a::Box": ["one.h", "other.h"]} if is_found else {})
