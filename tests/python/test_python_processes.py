"""Threads, processes, signals and memory."""

import pickle
import platform
from concurrent.futures import ThreadPoolExecutor

import pytest

import dusknet

LOAD = """
    import dusknet
    detector = dusknet.Detector("net.cfg", "net.weights", threads=2)
"""

# Reading held.png waits for a Python thread, which presses Ctrl-C first. Reading never.png would wait for ever.
CTRL_C = """
    import os, pathlib, signal, threading, time, warnings
    import dusknet

    def press():
        with open("set/held.png", "wb") as pipe:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)  # at least the time between two looks for signals
            pipe.write(pathlib.Path("two.png").read_bytes())

    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("ignore", dusknet.InputWarning)
    os.mkfifo("set/held.png")
    os.mkfifo("set/never.png")
    images = ["set/held.png", "set/never.png", "set/1.png"]
    pathlib.Path("list.txt").write_text("\\n".join(images))
    pathlib.Path("set/held.txt").touch()
    pathlib.Path("set/never.txt").touch()
    threading.Thread(target=press).start()
"""


def test_eight_threads_give_what_one_does(cpu_net, stop, values):
    def detect(number):
        image = stop[number:, 2 * number :]
        found = cpu_net([image, image])[1] if number % 4 == 0 else cpu_net(image, threshold=0.001 * number)
        return values(found)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detect, range(48))) == list(map(detect, range(48)))


def test_other_threads_run_during_a_call(script):
    code = """
        import os, pathlib, threading
        os.mkfifo("pipe")
        picture = pathlib.Path("two.png").read_bytes()
        threading.Thread(target=lambda: print(len(detector("pipe")))).start()
        pathlib.Path("pipe").write_bytes(picture * 10_000)  # more than a pipe holds, so both sides must run
    """
    assert script(LOAD, code) == "2\n"


def test_python_exits_cleanly_while_daemon_threads_detect(script):
    code = """
        import threading
        running = threading.Semaphore(0)

        def detect():
            while len(detector("two.png")) == 2:
                running.release()

        for _ in range(4):
            threading.Thread(target=detect, daemon=True).start()
        print(all(running.acquire() for _ in range(40)))
    """
    assert script(LOAD, code) == "True\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_detects_from_another_folder(script, method):
    code = f"""
        import multiprocessing, os, warnings
        import dusknet

        def names(images):
            return [sorted(found.class_name) for found in [detector(images[0]), *detector(images)]]

        def with_own(own, images):
            global detector
            detector = own
            return names(images)

        if __name__ == "__main__":
            warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
            detector = dusknet.Detector("net.cfg", "net.weights", names="net.names", threads=2)
            images = [os.path.abspath("two.png")] * 3
            expected = names(images)
            os.chdir("/")
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                assert "{method}" == "spawn" or pool.apply(names, [images]) == expected
                assert pool.apply(with_own, [detector, images]) == expected
            print(names(images)[3])
    """
    assert script(code) == "['blue', 'red']\n"


def test_a_pickle_keeps_the_options_and_a_models_name(stop, values):
    detector = dusknet.Detector("squeezed-edge-yolo", size=(320, 256), letterbox=True)
    pickled = pickle.dumps(detector)
    assert b".weights" not in pickled
    assert values(pickle.loads(pickled)(stop, threshold=0.01)) == values(detector(stop, threshold=0.01))


@pytest.mark.parametrize(("weights", "once_gone"), [("net.weights", FileNotFoundError), (".", dusknet.Error)])
def test_a_pickle_of_files_that_have_changed_is_refused(here, weights, once_gone):
    pickled = pickle.dumps(dusknet.Detector("net.cfg", weights))
    (here / "net.weights").write_bytes((here / "net.weights").read_bytes()[:-4] + bytes(4))
    with pytest.raises(dusknet.Error, match="has changed"):
        pickle.loads(pickled)
    (here / "net.weights").unlink()
    with pytest.raises(once_gone, match=r"net\.weights"):
        pickle.loads(pickled)


@pytest.mark.parametrize(
    "call",
    [
        "dusknet.Detector('net.cfg', 'net.weights', threads=1)(images)",
        "dusknet.map('set.data', 'net.cfg', 'net.weights', threads=1)",
        "dusknet.train('set.data', 'net.cfg', steps=10, threads=1)",
    ],
)
def test_ctrl_c_ends_a_call_before_the_next_image(labelled, script, call):
    assert script(CTRL_C, f"try: {call}\nexcept KeyboardInterrupt: print('heard')") == "heard\n"


def test_a_signal_ends_a_profile(script):
    code = """
        import signal
        import dusknet
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            dusknet.profile("net.cfg", runs=100_000, fps=20)
        except KeyboardInterrupt:
            print("heard")
    """
    assert script(code) == "heard\n"


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_module_runs_on_an_old_processor(script, root):
    """Its link order differs from the program's, and must not let newer instructions into shared code."""
    code = f"print(dusknet.Detector('squeezed-edge-yolo')({str(root / 'data/stop.jpg')!r}).class_name)"
    emulator = ["qemu-x86_64", "-cpu", "Nehalem", "-E", "OPENBLAS_CORETYPE=Nehalem"]  # for NumPy's own OpenBLAS
    assert script("import dusknet", code, before=emulator) == "['stop']\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "count"),
    [
        ("detector(pixels, layer_times=True)", 100_000),
        ("detector([pixels, 'two.png'])", 5000),
        ("dusknet.Detector('net.cfg', 'net.weights')(pixels)", 1000),
        ("with contextlib.suppress(ValueError): detector('net.cfg')", 20_000),
    ],
)
def test_memory_stays_flat(script, statement, count):
    code = f"""
        import contextlib, ctypes, pathlib, numpy, PIL.Image
        ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # PR_SET_THP_DISABLE, or the size could jump by a huge page
        pixels = numpy.asarray(PIL.Image.open("two.png"))

        def kilobytes_after(count):
            for _ in range(count):
                {statement}
            return int(pathlib.Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])

        before = kilobytes_after({count} // 10)
        print(kilobytes_after({count}) - before)
    """
    assert int(script(LOAD, code)) < 1024
