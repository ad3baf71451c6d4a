"""The package as a guest in a Python process, and as an installed wheel."""

import importlib.metadata
import signal
import sys
from pathlib import Path

import pytest
from support import PATIENCE, SWORN, checkpoint, python, run, started

import sworn

# So many tokens take hours.
ENDLESS = 250_000


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endless")
    model = checkpoint(folder / "model", "llama-biased-f16", max_position_embeddings=2**18)
    sworn.commit(model, folder / "m", context=2**18, device="cpu")
    return folder


def test_another_thread_runs_during_a_call_and_its_ctrl_c_stops_the_work(endless):
    source = f"""
import os, signal, threading, sworn
signal.signal(signal.SIGINT, signal.default_int_handler)
key = sworn.Key.load("m.key", device="cpu")
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    key.generate("a", max_new_tokens={ENDLESS}, ignore_eos=True)
except KeyboardInterrupt:
    # This waits for its turn, so it ends only if the first call has stopped.
    print(sworn.verify(key.commitment, key.prove("b", max_new_tokens=1)).prompt[-1])
"""
    assert python(endless, source) == "b\n"


def test_an_exception_in_the_callback_stops_the_work(endless):
    source = f"""
import sworn
key = sworn.Key.load("m.key", device="cpu")
try:
    key.generate("a", max_new_tokens={ENDLESS}, ignore_eos=True, on_text=lambda text: 1 / 0)
except ZeroDivisionError:
    print(len(key.generate("b", max_new_tokens=1).completion_ids))
"""
    assert python(endless, source) == "1\n"


def test_a_forked_process_can_prove(folder):
    source = """
import os, sworn
key = sworn.Key.load("m.key", device="cpu")
key.prove("a", max_new_tokens=1)
if os.fork() == 0:
    print(sworn.verify(key.commitment, key.prove("b", max_new_tokens=1)).prompt)
else:
    os.wait()
"""
    assert python(folder, source) == "b\n"


def test_the_command_explains_a_ctrl_c_and_dies_of_it(endless):
    line = f"generate m.key --prompt a --max-new-tokens {ENDLESS} --ignore-eos --device cpu"
    with started(endless, SWORN, *line.split()) as command:
        command.stdout.read(1)
        command.send_signal(signal.SIGINT)
        _, errors = command.communicate(timeout=PATIENCE)
    assert command.returncode == -signal.SIGINT
    assert errors.endswith(b"error: stopped by SIGINT\n")


def test_the_command_has_its_version_and_exit_codes(folder):
    assert run(folder, sys.executable, "-m", "sworn", "--version") == f"sworn {sworn.__version__}\n"
    for proof, code in [("model/config.json", 1), ("absent", 2)]:
        with started(folder, SWORN, "verify", "m.commitment", proof) as command:
            assert command.wait(PATIENCE) == code


def test_the_wheel_serves_every_later_python_and_its_stubs_are_true(tmp_path):
    assert "Tag: cp310-abi3-" in importlib.metadata.distribution("sworn").read_text("WHEEL")
    assert Path(sworn.__file__).with_name("py.typed").exists()
    (tmp_path / "mypy.ini").write_text("[mypy-ray.*]\nfollow_imports = skip\n")
    check = ["-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", "sworn._native"]
    assert "Success" in run(tmp_path, sys.executable, *check)


@pytest.mark.skipif(sys.platform != "linux", reason="the extra installs NVRTC on Linux alone")
def test_the_wheel_of_nvrtc_is_found_by_name_and_compiles(folder):
    source = """
import ctypes, sworn
sworn.Key.load("m.key")
nvrtc, program = ctypes.CDLL("libnvrtc.so.13"), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void f() {}", b"f.cu", 0, None, None)
assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
print(open("/proc/self/maps").read())
"""
    assert "/nvidia/cu13/lib/libnvrtc.so.13" in python(folder, source, LD_LIBRARY_PATH="")
