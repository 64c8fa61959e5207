import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WORKSTATION = {"tensorflow", "keras", "sklearn", "ruptures", "matplotlib", "joblib", "hi_train"}
FORBIDDEN = {
    "daq": {"hi_inference", "hi_edge"} | WORKSTATION,
    "inference": {"hi_daq", "hi_edge"} | WORKSTATION,
    "deploy": WORKSTATION,
    "train": {"hi_edge"},
}
LAYERS = [
    {"cli"},
    {"checks", "demo", "fleet", "scoreboard", "terminal"},
    {"export", "offline", "service"},
    {"web"},
    {"daemon"},
    {"capture", "clips", "control", "dispatch"},
    {"notify", "opcua", "sparkplug"},
    {"mqtt"},
    {"store"},
    {"outputs"},
    {"status"},
    {"judging"},
    {"commands", "messages"},
    {"config"},
    {"errors"},
]
"""The parts of `hi_edge`. Each imports only from the layers under its own."""
EDGE = ROOT / "deploy" / "hi_edge"
SQL = re.compile(
    r"\b(SELECT\b.*\bFROM|(INSERT|REPLACE)\b.*\bINTO|UPDATE\b.*\bSET|DELETE FROM|PRAGMA"
    r"|(CREATE|ALTER|DROP) (TABLE|INDEX))\b",
    re.DOTALL,
)


def texts(tree):
    """The strings that are values, as a docstring is not."""
    remarks = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in remarks:
            yield node.value


def imported(source):
    """Each dotted name that is imported at any depth, or that a text gives to import by."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "A relative import hides what it imports."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for text in texts(tree):
        if named := re.match(r"hi_(daq|inference|edge|train)\.[\w.]*", text):
            yield named[0]


def against_the_layers(part, source):
    place = {name: place for place, layer in enumerate(LAYERS) for name in layer}
    others = {name.split(".")[1] for name in imported(source) if name.startswith("hi_edge.")}
    return {other for other in others - {part} if place.get(other, -1) <= place[part]}


def uses_sql(source):
    tree = ast.parse(source)
    used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    return bool(
        used & {"execute", "executemany", "executescript", "create_function"}
        or any(name.partition(".")[0] == "sqlite3" for name in imported(source))
        or any(map(SQL.search, texts(tree)))
    )


def edge_modules():
    """Each one's path within `hi_edge`, its part and its source."""
    for path in sorted(set(EDGE.rglob("*.py")) - {EDGE / "__init__.py"}):
        within = path.relative_to(EDGE)
        yield str(within), within.parts[0].removesuffix(".py"), path.read_text()


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_each_package_imports_only_what_it_may(folder):
    found = {
        (path.name, name.partition(".")[0])
        for path in (ROOT / folder).rglob("*.py")
        for name in imported(path.read_text())
    }
    assert found
    assert {pair for pair in found if pair[1] in FORBIDDEN[folder]} == set()


def test_each_part_of_the_edge_has_one_layer():
    placed = sorted(name for layer in LAYERS for name in layer)
    assert placed == sorted({part for _, part, _ in edge_modules()})
    assert not list(imported((EDGE / "__init__.py").read_text()))


def test_the_architecture_page_lists_the_same_layers():
    page = (ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("## The layers")[2].partition("##")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    assert [set(re.findall(r"\w+", row)) for row in rows] == LAYERS


def test_no_import_runs_against_the_layers():
    found = {path: against_the_layers(part, source) for path, part, source in edge_modules()}
    assert {path: others for path, others in found.items() if others} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import hi_edge.web.views",
        "from hi_edge import web",
        "from hi_edge.clips.folder import Clip",
        "def late():\n    from hi_edge.daemon.loop import Daemon",
        "if TYPE_CHECKING:\n    from hi_edge.daemon.loop import Daemon",
        "CLASSES = {'page': 'hi_edge.web.server:Page'}",
        "import_module(f'hi_edge.{name}')",
    ],
)
def test_an_import_from_above_or_beside_is_found_in_any_form(source):
    assert against_the_layers("control", source)


def test_only_the_store_uses_sql():
    assert {part for _, part, source in edge_modules() if uses_sql(source)} == {"store"}


@pytest.mark.parametrize(
    "source", ["from sqlite3 import Connection", "db.execute(query)", "q = 'SELECT 1 FROM meta'"]
)
def test_sql_is_found_in_any_form(source):
    assert uses_sql(source)


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for folder in FORBIDDEN
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert names
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("package", ["hi_edge", "hi_train"])
def test_help_needs_no_heavy_import(package):
    code = f"import sys, {package}.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "pydantic"}.isdisjoint(loaded)
