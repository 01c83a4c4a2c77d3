"""The Python in the manual, and the notebook, run as written."""

import re
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from support import command

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def shown(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [output.get("data", {}).get("text/html", "") for output in outputs]


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/python*.md")), ids=lambda page: page.name)
def test_the_blocks_of_a_page_run_in_turn(page):
    assert blocks(page)
    Path("page.py").write_text("\n".join(blocks(page)))
    assert command("page.py", program=[sys.executable]).stdout


def test_the_notebook_runs_and_shows_its_reports():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    pages = shown(nbclient.NotebookClient(notebook, timeout=600).execute())
    assert sum(page.startswith("<iframe") for page in pages) == 2
    assert not any("<progress" in page for page in pages)


def test_a_notebook_gets_a_bar_and_can_be_interrupted():
    code = f"""
        import os, signal, sys, threading
        sys.path.append({str(Path(__file__).parent)!r})
        import quantdag as qd
        from support import ENDLESS, bars, experiment
        threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT]).start()
        qd.run(experiment(), data={{"prices": bars()}}, set=ENDLESS)"""
    messages = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            messages.append(message["content"])
            return super().process_message(message, *rest)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    Client(notebook, allow_errors=True, timeout=120).execute()
    assert any("<progress" in str(content.get("data")) for content in messages)
    assert not any(shown(notebook))
    assert notebook.cells[0].outputs[-1].ename == "KeyboardInterrupt"
