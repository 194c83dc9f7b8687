"""MATLAB's files against SciPy, and version 7.3 against h5py."""

import resource
import signal

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.arrays import assert_same, numbers, refusal, result_of, run_on

VOLUME = numbers((3, 4, 5))


def save_version_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.array(array.dtype.name, "S16")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM")


@pytest.mark.parametrize("name", ["6.1_SOL2", "6.5.1_GLNX86", "7.1_GLNX86", "7.4_GLNX86"])
def test_files_that_matlab_wrote(pipeline, data, name):
    result = result_of(pipeline, data / f"mat/test3dmatrix_{name}.mat", "b.npy")
    assert_same(result, np.arange(1.0, 25).reshape((2, 3, 4), order="F"))


def test_version_4(pipeline, tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"m": numbers((3, 4), "float64")}, format="4")
    assert_same(result_of(pipeline, "a.mat", "b.npy"), numbers((3, 4), "float64"))
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes()[:-8])
    assert "damaged" in refusal(pipeline, "a.mat")


def test_version_73_also_in_place(pipeline, tmp_path):
    save_version_73(tmp_path / "a.mat", scan=VOLUME, spacing=numbers((1, 3)))
    assert_same(result_of(pipeline, "a.mat", "b.mat"), VOLUME)
    whole = (tmp_path / "a.mat").read_bytes()
    (tmp_path / "cut.mat").write_bytes(whole[:-10])
    assert "HDF5" not in refusal(pipeline, "cut.mat")
    pipeline("run", pipeline.config([{"exposure": 1}], input="a.mat", output="a.mat"), "--in-place")
    with h5py.File(tmp_path / "a.mat") as file:
        assert_same(file["scan"][()].T, 2 * VOLUME)
        assert_same(file["spacing"][()].T, numbers((1, 3)))


def test_choosing_the_variable(pipeline, tmp_path):
    scipy.io.savemat(tmp_path / "one.mat", {"te": 5, "spacing": [1, 1, 2], "note": "T1", "scan": VOLUME})
    run_on(pipeline, "one.mat", "b.mat")
    assert scipy.io.whosmat(tmp_path / "b.mat") == [("scan", (3, 4, 5), "int16")]

    scipy.io.savemat(
        tmp_path / "two.mat", {"scan": VOLUME, "mask": VOLUME + 1, "note": "T1", "z": VOLUME * 1j}
    )
    assert "(scan, mask, note, z); name one with input.variable" in refusal(pipeline, "two.mat")
    for variable, cause in {
        "Scan": "no variable 'Scan'",
        "note": "not a full numeric",
        "z": "complex",
    }.items():
        assert cause in refusal(pipeline, {"path": "two.mat", "variable": variable})
    # The second run must not find the first one's result up to date.
    for variable, expected in {"scan": VOLUME, "mask": VOLUME + 1}.items():
        assert_same(result_of(pipeline, {"path": "two.mat", "variable": variable}, "b.npy"), expected)


def test_in_place_keeps_the_other_variables(pipeline, tmp_path):
    others = {
        "note": "T1, Zürich",
        "nothing": np.zeros((0, 0)),
        "info": {"te": 5.5, "coils": np.array([1, "head", np.zeros((0, 0))], object), "on": True},
        "phase": np.array([[1 + 2j]]),
    }
    sparse = scipy.sparse.eye(3, format="csc")
    scipy.io.savemat(tmp_path / "a.mat", {"scan": VOLUME, "sparse": sparse, **others})
    before = scipy.io.loadmat(tmp_path / "a.mat", simplify_cells=True, spmatrix=False)
    pipeline("run", pipeline.config([{"exposure": 1}], input="a.mat", output="a.mat"), "--in-place")
    after = scipy.io.loadmat(tmp_path / "a.mat", simplify_cells=True, spmatrix=False)
    assert_same(after["scan"], 2 * VOLUME)
    assert_same(after["sparse"].toarray(), sparse.toarray())
    assert [repr(after[name]) for name in others] == [repr(before[name]) for name in others]


def test_in_place_refuses_to_lose_an_object(pipeline, tmp_path):
    thing = scipy.io.matlab.MatlabObject(np.array([[(1.0,)]], [("field", object)]), "thing")
    scipy.io.savemat(tmp_path / "a.mat", {"thing": thing, "scan": VOLUME})
    before = (tmp_path / "a.mat").read_bytes()
    config = pipeline.config([{"exposure": 1}], input="a.mat", output="a.mat")
    assert "would be lost" in pipeline("run", config, "--in-place", status=1).stderr
    assert (tmp_path / "a.mat").read_bytes() == before


def test_octaves_text_format_gets_advice(pipeline, tmp_path):
    (tmp_path / "a.mat").write_text("# Created by Octave 9.4.0\n# name: a\n# type: matrix\n" + " 1 2\n" * 50)
    assert "-v7" in refusal(pipeline, "a.mat")


@pytest.mark.parametrize("compression", ["none", "small"])
def test_a_failed_write_is_noticed(pipeline, tmp_path, compression):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    np.save(tmp_path / "a.npy", numbers((30, 30, 30), "float32"))
    config = pipeline.config(input="a.npy", output={"path": "b.mat", "compression": compression})
    assert "cannot write 'b.mat'" in pipeline("run", config, status=1, preexec_fn=limit_file_size).stderr
    assert not (tmp_path / "b.mat").exists()
