import ast
import collections
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import vj

PACKAGE = Path(vj.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}
# Each imports only from the rows above it, and from itself.
LAYERS = [
    ["errors"],
    ["runtime"],
    ["files"],
    ["labels"],
    ["boosting"],
    ["features"],
    ["cascade"],
    ["scan"],
    ["detection"],
    ["tracking", "rendering", "opencv", "data"],
    ["dataset"],
    ["evaluation"],
    ["training"],
    ["tabular"],
    ["reports"],
    ["cli"],
    ["reference", "__main__"],
]

EXCEPTIONS = {"vj.cascade.cascade": ["vj.reports.model_page"]}  # a notebook asks the cascade itself for its page


def nodes_of(module):
    return ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8")))


def imports_of(module):
    """The package's own modules that one imports anywhere: also in a function, or only for its types."""
    names = set()
    for node in nodes_of(module):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names & MODULES.keys() - {"vj", *EXCEPTIONS.get(module, [])}


def test_each_layer_imports_only_from_the_layers_above_it():
    ranks = {layer: rank for rank, row in enumerate(LAYERS) for layer in row}
    layer_of = {module: module.split(".")[1] for module in MODULES if module != "vj"}
    assert set(layer_of.values()) == ranks.keys()
    for module, layer in layer_of.items():
        for other in imports_of(module):
            assert layer_of[other] == layer or ranks[layer_of[other]] < ranks[layer], f"{module} imports {other}"


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: imports_of(module) for module in MODULES}
    graph["vj.cli.main"] |= {module for module in MODULES if re.fullmatch(r"vj\.cli\.\w+_commands?", module)}  # by name
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_folders_and_modules_stay_small():
    assert max(collections.Counter(path.parent for path in MODULES.values()).values()) <= 12
    long = [module for module, path in MODULES.items() if len(path.read_text(encoding="utf-8").splitlines()) > 250]
    assert long == ["vj.runtime.vector_operations"]


def test_no_public_class_name_means_two_things():
    classes = [
        node.name
        for module in MODULES
        for node in nodes_of(module)
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert [name for name, count in collections.Counter(classes).items() if count > 1] == []


def test_the_tests_mirror_the_layers():
    folders = {path.parent.name for path in Path(__file__).parent.glob("*/test_*.py")}
    assert folders == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}


def _imported(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_detecting_imports_nothing_of_training():
    assert not _imported("import vj, numpy; vj.detect(numpy.zeros((40, 40)))") & {
        "vj.training",
        "vj.boosting.adaboost",
        "vj.dataset",
        "vj.reference",
        "av",
        "tqdm",
        "skimage",
        "sklearn",
        "matplotlib",
    }


def test_parsing_arguments_imports_nothing_heavy():
    assert not _imported("from vj.cli.main import parse; parse(['demo'])") & {"numpy", "numba", "cv2"}


def test_every_public_name_exists():
    assert {"AdaBoost", "Cascade", "data", "detect", "train"} < set(dir(vj))
    assert all(getattr(vj, name) is not None for name in dir(vj))


def test_importing_every_name_needs_no_extra():
    assert "sklearn" not in _imported("from vj import *; detect, train, evaluate")


def test_a_missing_extra_is_named_with_its_install_command(tmp_path):
    for module, words, extra in [
        ("sklearn", ["boost", "a.csv"], "boost"),
        ("matplotlib", ["inspect", "face", "--report", "a.html"], "report"),
    ]:
        code = f"import sys; sys.modules[{module!r}] = None; from vj.cli.main import main; main({words})"
        error = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stderr
        assert (error.count("\n"), f'pip install ".[{extra}]"' in error) == (1, True)


def test_a_type_checker_sees_the_options_of_detect(tmp_path):
    lines = [
        "import vj",
        "vj.detect(b'', min_size=40).landmarks",
        "vj.detect('a', minsize=4)",
        "vj.detect('a', threads='2')",
    ]
    (tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    errors = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in errors if ": error:" in line] == ["3", "4"]
