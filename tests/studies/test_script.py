"""`depthlab script`, and the parts of it that the page's Python panel shares."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import LabError, parse_spec
from depthlab.executor import Job
from depthlab.scripting import output
from depthlab.scripting.batches import Batches
from studies.examples import EXAMPLES, missing_lines
from studies.fakes import FakeExecutor


def run_script(folder, code):
    (folder / "script.py").write_text(code, "utf-8")
    command = [sys.executable, "-m", "depthlab", "script", "script.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_the_manuals_examples_print_what_it_says(tmp_path):
    """As one script, so that Chromium starts once. The chart is last, and so is shown."""
    ended = run_script(tmp_path, "\n".join(sorted(EXAMPLES.values(), key=lambda c: "Chart" in c)))
    assert (ended.returncode, ended.stderr) == (0, "")
    assert [line for name in EXAMPLES for line in missing_lines(name, ended.stdout)] == []


def test_a_traceback_holds_the_script_and_the_modules_beside_it(tmp_path):
    (tmp_path / "mine.py").write_text("import depthlab\ndef f():\n    depthlab.parse_spec(lr=0)")
    ended = run_script(tmp_path, "import asyncio, mine\nasyncio.run(asyncio.sleep(0))\nmine.f()")
    assert ended.returncode == 1
    assert ended.stderr.count('File "') == 2
    assert 'mine.py", line 3' in ended.stderr
    assert ended.stderr.splitlines()[-1].startswith("LabError: lr:")


def test_runs_started_together_share_an_engine_and_a_failure_spares_later_ones():
    opened, executor = [], FakeExecutor(slots=2)

    @asynccontextmanager
    async def open_for(jobs):
        opened.append([job.name for job in jobs])
        if jobs[0].name == "bad":
            raise LabError("no engine")
        yield executor

    async def script():
        batches = Batches(open_for)

        def run(name):
            return batches.run(Job(name, name, parse_spec(test_size=0)))

        assert [record.arm for record in await asyncio.gather(*map(run, "abc"))] == [*"abc"]
        with pytest.raises(LabError, match="no engine"):
            await run("bad")
        assert (await run("d")).arm == "d"
        await batches.close()

    asyncio.run(script())
    assert (opened, executor.most_running) == ([[*"abc"], ["bad"], ["d"]], 2)


@given(st.lists(st.text("ab\n", max_size=30), max_size=12))
def test_output_past_the_limit_keeps_its_start_and_end_and_counts_the_rest(writes):
    sent = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(output, "MAX_CHARACTERS", 40)
        patch.setattr(output, "TAIL_CHARACTERS", 10)
        printed = output.Output(lambda kind, text: sent.append((kind, text)))
        for text in writes:
            printed.stdout.write(text)
        printed.close()
    whole = "".join(writes)
    assert "".join(text for kind, text in sent if kind == "out") == whole[:40] + whole[40:][-10:]
    counted = ("note", f"{len(whole) - 50} characters were left out.")
    assert (counted in sent) == (len(whole) > 50)
