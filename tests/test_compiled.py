"""The cache of compiled kernels never goes stale, and never stops a run."""

import ast
import shutil
from pathlib import Path

import nearkin
from nearkin.compiled import compiled_sources

PACKAGE = Path(nearkin.__file__).parent
KERNEL = """
from nearkin.compiled import kernel
from nearkin.inner import answer
@kernel
def outer():
    return answer()
"""
STEP = "from nearkin.compiled import step\n@step\ndef answer():\n    return {}\n"
PROGRAM = "from nearkin.outer import outer; print(outer())"


def copy_with_a_kernel(folder):
    shutil.copytree(PACKAGE, folder / "nearkin", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "nearkin/outer.py").write_text(KERNEL)
    (folder / "nearkin/inner.py").write_text(STEP.format(1))


def test_a_change_to_a_step_in_another_file_is_compiled(tmp_path, python):
    copy_with_a_kernel(tmp_path)
    runs = [python("-Bc", PROGRAM, environment={"NUMBA_CACHE_DIR": "cache"}) for _ in range(2)]
    (tmp_path / "nearkin/inner.py").write_text(STEP.format(2))
    runs.append(python("-Bc", PROGRAM, environment={"NUMBA_CACHE_DIR": "cache"}))
    assert [(run.stdout, "compiling" in run.stderr) for run in runs] == [("1\n", True), ("1\n", False), ("2\n", True)]


def test_kernels_run_with_nowhere_to_keep_them(tmp_path, python):
    copy_with_a_kernel(tmp_path)
    run = python("-c", PROGRAM, environment={"NUMBA_CACHE_DIR": "/dev/null/cache"})
    assert (run.stdout, "Set NUMBA_CACHE_DIR" in run.stderr) == ("1\n", True)


def test_every_constant_in_a_kernel_comes_from_a_file_that_names_the_cache():
    watched, borrowed = compiled_sources(), []
    for code in watched:
        tree = ast.parse(code)
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module.startswith("nearkin")]
        imported = {alias.name for node in imports for alias in node.names if alias.name.isupper()}
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            if {"kernel", "step"} & set(map(ast.unparse, function.decorator_list)):
                borrowed += imported & {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    stored = [node for code in watched for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    assert borrowed
    assert set(borrowed) <= {node.id for node in stored if isinstance(node.ctx, ast.Store)}


def test_kernels_that_were_kept_load_without_numbas_compiler(python):
    program = "import sys, nearkin; nearkin.Memory.learn({'a': [1, 2]}); print('numba.np.arraymath' in sys.modules)"
    assert [python("-c", program).stdout for _ in range(2)][1] == "False\n"
