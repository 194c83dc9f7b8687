"""Text matrices as people save them."""

import itertools

import numpy as np
import pytest

from support.arrays import assert_same, load_array, refusal, result_of, run_on, save_array


def spelled(matrix, separator, mark, ending, newline, title):
    rows = [
        separator.join(str(value).replace(".", mark) for value in row) + ending for row in matrix.tolist()
    ]
    return title + newline.join([*rows[:2], "", separator * 2, *rows[2:]]) + newline * (len(separator) % 3)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_every_spelling_gives_the_same_matrix(pipeline, tmp_path, dtype):
    matrix = (np.random.default_rng(0).normal(0, 500, (4, 3)).round(2)).astype(dtype)
    separators = [
        (" ", "."),
        ("   ", ","),
        ("\t", "."),
        ("\t", ","),
        (",", "."),
        (", ", "."),
        (";", ","),
        ("; ", "."),
    ]
    titles = [
        "",
        "\ufeff",
        "Scan 3 of 12, run B\n\n",
        "a,b,c\n",
        "# 4 3\n",
        "BMI\n",
        "MATLAB export\n",
        "sep=;\n",
    ]
    styles = list(itertools.product(separators, [False, True], ["\n", "\r\n", "\r"], titles))
    (tmp_path / "in").mkdir()
    for index, ((separator, mark), trails, newline, title) in enumerate(styles):
        text = spelled(matrix, separator, mark, separator * trails, newline, title)
        (tmp_path / f"in/{index}.CSV").write_bytes(text.encode())
    assert "warning" not in run_on(pipeline, "in/*.csv", "out/{stem}.npy").stderr
    for index in range(len(styles)):
        assert_same(np.load(tmp_path / f"out/{index}.npy"), matrix)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"1,5","2"\n"3","4"', [[1.5, 2], [3, 4]]),
        ("1, 2;\n3, 4;", [[1, 2], [3, 4]]),
        ("1,234;2,500\n", [[1.234, 2.5]]),
        ("+1 1e3 .5 NaN -Inf", [[1, 1000, 0.5, np.nan, -np.inf]]),
        ("1\n2\n", [[1], [2]]),
        ("1\t\t2\n300\t4\n", [[1, 2], [300, 4]]),
        ("9007199254740993 1", [[9007199254740993, 1]]),
        ("16 x 16\n1 2 3 4\n", [[1, 2, 3, 4]]),
    ],
)
def test_other_forms(pipeline, tmp_path, text, expected):
    (tmp_path / "a.txt").write_text(text)
    np.testing.assert_equal(result_of(pipeline, "a.txt", "b.npy").tolist(), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title\n1 2 3\n\n4 5\n", "line 4: this row has 2 numbers, and line 2 has 3"),
        ("1 2 3\r\n4 five 6\r\n", "line 2: 'five' is not a number"),
        ("1 2x 3\n4 5 6\n", "line 1: '2x' is not a number"),
        ("1 2 x 3\n4 5 6\n", "line 1: 'x' is not a number"),
        ("#N/A,2,3\n4,5,6\n", "line 1: '#N/A' is not a number"),
        ("1,2\n#N/A,3\n", "line 2: '#N/A' is not a number"),
        ("1 2\n3 4\nTotal\n", "line 3: 'Total' is not a number"),
        ("name,a\nfirst,1\nsecond,2\n", "line 2: 'first' is not a number"),
        ("1,2,3\n4,,6\n", "line 2: cell 2 is empty"),
        ("1\t\t3\n4\t5\t\n", "line 1: cell 2 is empty"),
        ("1,234\t5\n6\t7,000\n", "line 1: '1,234' may have a decimal comma or a thousands separator"),
        ("12;7;1.300\n", "line 1: '1.300' may have a decimal point or a thousands separator"),
        ("12;7;1,300\n", "line 1: '1,300' may have a decimal comma or a thousands separator"),
        ("1.234;5,6\n", "line 1: '5,6' has a comma and '1.234' a point"),
        ("1;2\n1.234,5;6\n", "line 2: '1.234,5' is not a number"),
        ("1 2\n1e999 3\n", "line 2: '1e999' is not a number"),
        ("\n\n", "holds no numbers"),
        ("1\0 \0002\0", "UTF-16"),
    ],
)
def test_mistakes_are_named_with_their_line(pipeline, tmp_path, text, cause):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert cause in refusal(pipeline, "a.txt")


def test_integers_in_integers_out(pipeline, tmp_path):
    (tmp_path / "a.csv").write_text("Title\n1;-2\n30;4\n")
    for name, expected in {
        "b.txt": "2 -4\n60 8\n",
        "b.csv": "2,-4\n60,8\n",
        "b.tsv": "2\t-4\n60\t8\n",
    }.items():
        run_on(pipeline, "a.csv", name, {"exposure": 1})
        assert (tmp_path / name).read_text() == expected


def test_floats_read_back_exactly(pipeline, tmp_path):
    random = np.random.default_rng(1)
    matrix = random.normal(size=(20, 30)) * 10.0 ** random.integers(-300, 300, (20, 30))
    run_on(pipeline, save_array(tmp_path / "a.npy", matrix), "b.csv")
    assert_same(load_array(tmp_path / "b.csv"), matrix)
    assert_same(result_of(pipeline, "b.csv", "b.npy"), matrix)


def test_in_place_keeps_the_title_and_the_style(pipeline, tmp_path):
    (tmp_path / "a.csv").write_bytes("Größe\r\n\r\n0,1;2\r\n3;-4,25\r\n".encode())
    pipeline("run", pipeline.config([{"exposure": 1}], input="a.csv", output="a.csv"), "--in-place")
    assert (tmp_path / "a.csv").read_bytes() == "Größe\r\n\r\n0,2;4,0\r\n6,0;-8,5\r\n".encode()
