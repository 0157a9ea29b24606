"""Writes the Python estimators and the manual's parameter tables from the catalogue, and the
signatures of `klump.fit` and the functions beside it from the command's flags.

Run it after changing a parameter or an option. A test fails while the committed files differ.
"""

import inspect
import json
import pkgutil
import re
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_forms import COMMON, FAMILIES, PLAIN, Family, Parameter

from klump import _core
from klump._request import FORMS, flags

ROOT = Path(__file__).parent.parent
NOTICE = "Written by tools/generate.py from the parameter structs; edit those instead."
TYPES = {"integer": "int", "number": "float", "boolean": "bool", "string": "str", "null": "None"}
OF_CENTERS = ("cluster_centers_", "inertia_")
# Where the names in annotations come from, in the groups that an import block has.
IMPORTS = [
    {"collections.abc": ["Callable", "Sequence"], "typing": ["Any", "Literal"]},
    {"numpy.typing": ["ArrayLike"]},
]
FUNCTION_IMPORTS = """from collections.abc import Iterable, Mapping
from typing import Any, Literal

from klump import _compare, _duplicates, _explain, _table
from klump._compare import Comparison
from klump._duplicates import Duplicates
from klump._explain import Explanation
from klump._results import Clustering, Names, Path, Pipeline
"""
FIT_DOC = """Cluster a table and explain the result, as `klump fit` does.

Parameters
----------
data
    The path of a file or of a folder of documents; a pandas, polars or Arrow table; a dict of
    columns; a 2-D array; or a list of strings.
{}
**params
    The method's parameters, such as `effort`.
"""
COMPARE_DOC = """Run the methods that suit a table, each with its defaults, and rank them.

Keywords that are not listed here are those of `klump.fit`. Every method is asked for the same
number of clusters, a file must fit in `memory`, and `labels` gets the best method's clusters.

Parameters
----------
{}
"""
DUPLICATES_DOC = """Find groups of near-equal rows, texts or vectors, and one of each to keep.

A row is kept unless an earlier kept row is within `threshold` of it. `data`, and the keywords
that are not listed here, are those of `klump.fit`. A file must fit in `memory`.

Parameters
----------
{}
"""
EXPLAIN_DOC = """Describe the clusters that any tool gave a table, as `klump explain` does.

`data`, and the keywords that are not listed here, are those of `klump.fit`. A file must fit in
`memory`.

Parameters
----------
{}
"""


def one_line(text: str) -> str:
    return " ".join(text.split())


def literal(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """The schema's branches, each of one type or one value."""
    if branches := schema.get("oneOf") or schema.get("anyOf"):
        return [leaf for branch in branches for leaf in alternatives(branch)]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    return [schema]


def annotation_of(schema: dict[str, Any]) -> str:
    leaves = alternatives(schema)
    words = [literal(leaf["const"]) for leaf in leaves if "const" in leaf]
    types = [
        f"Sequence[{annotation_of(leaf['items'])}]"
        if leaf["type"] == "array"
        else TYPES[leaf["type"]]
        for leaf in leaves
        if "const" not in leaf
    ]
    return " | ".join([f"Literal[{', '.join(words)}]"] * bool(words) + types)


def parameters(method: dict[str, Any]) -> list[Parameter]:
    found = []
    for name, schema in method["schema"]["properties"].items():
        description = one_line(schema["description"])
        for leaf in alternatives(schema):
            if "const" in leaf:
                description += f' "{leaf["const"]}": {one_line(leaf["description"])}'
        found.append(Parameter(name, annotation_of(schema), schema.get("default"), description))
    return found


def in_python(parameter: Parameter, family: Family) -> Parameter:
    for form in family.forms:
        if form.name == parameter.name:
            return replace(
                form,
                annotation=" | ".join(filter(None, [form.annotation, parameter.annotation])),
                description=f"{parameter.description} {form.description}".strip(),
            )
    return parameter


def wrapped(text: str, indent: int = 0) -> str:
    return textwrap.indent(textwrap.fill(text, 92 - indent), " " * indent)


def attributes(base: type, has_centers: bool) -> list[str]:
    docs = (inspect.cleandoc(cls.__doc__ or "") for cls in reversed(base.__mro__) if is_ours(cls))
    text = "\n".join(
        line for doc in docs for line in doc.partition("Attributes\n")[2].splitlines()[1:]
    )
    entries = re.split(r"\n(?=\w)", text)
    return [entry for entry in entries if has_centers or not entry.startswith(OF_CENTERS)]


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("klump.")


def python_module(method: dict[str, Any]) -> str:
    family = next((family for family in FAMILIES if method["name"] in family.methods), PLAIN)
    base, native = pkgutil.resolve_name(family.base), parameters(method)
    every = [*(in_python(p, family) for p in native), *family.extras, *COMMON]
    doc = [wrapped(one_line(method["schema"]["description"])), "", "Parameters", "----------"]
    for p in every:
        doc += [f"{p.name} : default={literal(p.default)}", wrapped(p.description, 4)]
    arguments = [f"{p.name}: {p.annotation} = {literal(p.default)}," for p in every]
    doc += ["", "Attributes", "----------", *attributes(base, method["capabilities"]["centers"])]
    body = [
        '"""' + "\n".join([*doc, '"""']),
        "",
        f'_method = "{method["name"]}"',
        f"_takes_sparse = {method['capabilities']['sparse']}",
        "_native_params = (",
        *(f'    "{p.name}",' for p in native),
        ")",
        "",
        "def __init__(",
        *(f"    {argument}" for argument in ["self,", arguments[0], "*,", *arguments[1:]]),
        ") -> None:",
        *(f"    self.{p.name} = {p.name}" for p in every),
    ]
    used = set(re.findall(r"\w+", " ".join(p.annotation for p in every)))
    groups = [
        "\n".join(
            f"from {module} import {', '.join(sorted(used & set(names)))}"
            for module, names in group.items()
            if used & set(names)
        )
        for group in IMPORTS
    ]
    head = [f'"""{NOTICE}"""', *groups, f"from {base.__module__} import {base.__name__}"]
    definition = f"class {method['class']}({base.__name__}):\n"
    definition += textwrap.indent("\n".join(body), "    ")
    return "\n\n".join(filter(None, head)) + f"\n\n\n{definition}\n"


def module_name(method: dict[str, Any]) -> str:
    return "_" + str(method["name"]).replace("-", "_")


def python_index(methods: list[dict[str, Any]]) -> str:
    lines = [f'"""{NOTICE}"""', "", "from klump._base import NativeEstimator"]
    lines += sorted(f"from klump._estimators.{module_name(m)} import {m['class']}" for m in methods)
    lines += ["", "__all__ = [", *(f'    "{method["class"]}",' for method in methods), "]"]
    lines += ["", "ESTIMATORS: dict[str, type[NativeEstimator]] = {"]
    lines += [f'    "{method["name"]}": {method["class"]},' for method in methods]
    return "\n".join([*lines, "}\n"])


def manual_page(methods: list[dict[str, Any]]) -> str:
    lines = [
        f"<!-- {NOTICE} -->\n# Methods and their parameters\n",
        "A parameter has one name in Rust and Python. Its flag is that name with hyphens.",
    ]
    first_with: dict[str, str] = {}
    for method in methods:
        lines.append(f"\n## {method['class']} (`--method {method['name']}`)\n")
        lines.append(one_line(method["schema"]["description"]) + "\n")
        table = "| Parameter | Default | Meaning |\n|---|---|---|" + "".join(
            f"\n| `{p.name}` | {'' if p.default is None else f'`{p.default}`'} | {p.description} |"
            for p in parameters(method)
        )
        owner = first_with.setdefault(table, method["class"])
        lines.append(table if owner == method["class"] else f"It has the parameters of {owner}.")
    return "\n".join(lines) + "\n"


def keyword(name: str, flag: dict[str, Any]) -> Parameter:
    form, kind, default = FORMS.get(flag["placeholder"]), flag["type"], flag["default"]
    if flag["is_switch"]:
        default = False
    elif default is not None and kind in ("int", "float"):
        default = int(default) if kind == "int" else float(default)
    words = [literal(choice) for choice in flag["choices"] if kind == "str"]
    annotation = f"Literal[{', '.join(words)}]" if words else kind
    annotation += " | None" * (default is None or "none" in flag["choices"])
    description = f"{flag['help']}. {form.note if form else ''}".strip()
    return Parameter(name, form.annotation if form else annotation, default, description)


def function(name: str, result: str, doc: str, rest: str, call: str) -> str:
    """`doc` has a place for the keywords' entries, and `rest` is the name for further keywords."""
    first, *others = every = [keyword(*flag) for flag in flags()[name].items()]
    # The others refer to `fit` for the keywords that mean the same.
    own = [
        p
        for p in every
        if name == "fit"
        or flags()[name][p.name]["help"] != flags()["fit"].get(p.name, {}).get("help")
    ]
    entries = "\n".join(f"{p.name}\n{wrapped(p.description, 4)}" for p in own)
    default = literal("auto" if first.name == "k" else first.default)
    arguments = ["data: Any", f"{first.name}: {first.annotation} = {default}", "*"]
    arguments += [f"{p.name}: {p.annotation} = {literal(p.default)}" for p in others]
    # A long union is wrapped as the formatter would.
    arguments = [one if len(one) <= 95 else one.replace(" | ", "\n    | ") for one in arguments]
    signature = "".join(f"    {argument},\n" for argument in [*arguments, f"**{rest}: Any"])
    body = f'"""{doc.format(entries)}"""\nreturn {call}(**locals())\n'
    return f"def {name}(\n{signature}) -> {result}:\n{textwrap.indent(body, '    ')}"


def functions_module() -> str:
    fit = function("fit", "Clustering", FIT_DOC, "params", "_table.fit")
    compare = function("compare", "Comparison", COMPARE_DOC, "unknown", "_compare.compare")
    search = function(
        "duplicates", "Duplicates", DUPLICATES_DOC, "unknown", "_duplicates.duplicates"
    )
    explain = function("explain", "Explanation", EXPLAIN_DOC, "unknown", "_explain.explain")
    return "\n\n".join([f'"""{NOTICE}"""', FUNCTION_IMPORTS, fit, compare, search, explain])


def generated() -> dict[Path, str]:
    methods, package = json.loads(_core.catalog()), ROOT / "python/klump/_estimators"
    return {
        **{package / f"{module_name(method)}.py": python_module(method) for method in methods},
        package / "__init__.py": python_index(methods),
        ROOT / "python/klump/_functions.py": functions_module(),
        ROOT / "docs/parameters.md": manual_page(methods),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
