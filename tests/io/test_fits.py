"""FITS files against astropy. A file's first row is the picture's last."""

import numpy as np
import pytest
import tifffile
from astropy.io import fits

from support.arrays import assert_same, numbers
from support.formats import convert_all, errors_in, replace_all, warnings_in
from support.program import noise


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def verified(path):
    with fits.open(path, memmap=False, checksum=True) as units:
        units.verify("exception")
        return [(unit.data, unit.header) for unit in units]


def test_every_type_and_scaling(pipeline, tmp_path, folder):
    for dtype in ("u1", "i1", "u2", "i2", "u4", "i4"):
        limits = np.iinfo(dtype)
        values = np.array([[limits.min, 1, 2], [100, 4, limits.max]], dtype)
        fits.writeto(folder / f"{dtype}.fits", values, checksum=True)
    for dtype in ("f4", "f8", "i8"):
        fits.writeto(folder / f"{dtype}.fits", np.arange(1, 17, dtype=dtype).reshape(4, 4))
    for name, cards in {"scaled": {"BSCALE": 0.25, "BZERO": -3.5}, "blank": {"BLANK": 5}}.items():
        unit = fits.PrimaryHDU(np.arange(12, dtype="i2").reshape(3, 4))
        unit.header.update(cards)
        unit.writeto(folder / f"{name}.fits")
    fits.writeto(folder / "colour.fits", noise(0, (3, 4, 5)))
    fits.writeto(folder / "radio.fits", numbers((1, 1, 4, 5), "f4"))
    fits.writeto(folder / "spectrum.fits", numbers((7,), "f4"))
    assert errors_in(convert_all(pipeline)) == errors_in(convert_all(pipeline, "tif")) == {}
    for path in folder.iterdir():
        expected = fits.getdata(path).astype("f8") if path.stem == "i8" else fits.getdata(path)
        assert_same(verified(tmp_path / "out" / path.name)[0][0], expected)
        shown = np.moveaxis(expected, 0, -1) if path.stem == "colour" else np.atleast_2d(expected.squeeze())
        assert_same(tifffile.imread(tmp_path / f"out/{path.stem}.tif"), shown[::-1])


def test_cards_and_other_units_are_kept_exactly(pipeline, tmp_path, folder):
    image = fits.ImageHDU(numbers((4, 5), "f4"), name="SCI")
    image.header.update(
        {"CRVAL1": (150.123456789, "degrees"), "NOTE": "long " * 30, "HISTORY": "flat fielded"}
    )
    image.header["HIERARCH ESO DET GAIN"] = 1.5
    table = fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=[1, 2])])
    primary = fits.PrimaryHDU(header=fits.Header({"OBSERVER": "Somebody"}))
    fits.HDUList([primary, image, table, fits.ImageHDU(numbers((4, 5)))]).writeto(folder / "a.fits")
    before = verified(folder / "a.fits")
    assert "other FITS extensions" in warnings_in(convert_all(pipeline, "tif"))["a.fits"]
    convert_all(pipeline, metadata="strip")
    assert b"Somebody" not in (tmp_path / "out/a.fits").read_bytes()
    assert len(verified(tmp_path / "out/a.fits")) == 3
    assert errors_in(replace_all(pipeline, [{"exposure": 1}])) == {}
    after = verified(folder / "a.fits")
    assert [list(header.items()) for _, header in after] == [list(header.items()) for _, header in before]
    assert_same(after[1][0], 2 * before[1][0])
    assert all(np.array_equal(after[index][0], before[index][0]) for index in (2, 3))


def test_other_kinds_are_refused_by_name(pipeline, folder):
    fits.writeto(folder / "cube.fits", numbers((5, 4, 4)))
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(numbers((9, 9)))]).writeto(folder / "packed.fits")
    fits.PrimaryHDU().writeto(folder / "bare.fits")
    errors = errors_in(convert_all(pipeline))
    assert "cube" in errors["cube.fits"] and "funpack" in errors["packed.fits"]
    assert "without an image" in errors["bare.fits"]
