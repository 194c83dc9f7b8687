"""A tag that tells size, scale, position or content is updated or removed when it stops being true."""

import struct
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image, PngImagePlugin

from support.arrays import numbers, run_on
from support.decoders import png_chunk, png_chunks
from support.exr import read_exr, write_exr
from support.formats import convert_all, errors_in, exif_with, exiftool, replace_all, tags_of, warnings_in
from support.program import noise, save

HALVE = [{"resize": {"scale": 0.5}}]
TURN = [{"rotate": 90}]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def random_chain(seed):
    random = np.random.default_rng(seed)
    stages = [
        {"crop": {"x": int(random.integers(5)), "y": int(random.integers(5))}},
        {"pad": {"left": 3, "top": 1, "size": 2}},
        {"resize": {"scale": random.uniform(0.7, 1.5, 2).tolist(), "filter": "cubic"}},
        {"resize": {"width": 70, "height": 44, "fit": "cover"}},
        {"box": {"size": [3, 5], "border": "valid"}},
        {"flip": str(random.choice(["horizontal", "vertical"]))},
        {"rotate": float(random.choice([90, 180, 270, 20]))},
    ]
    return [stages[index] for index in random.permutation(5 if seed % 2 else 7)[:4]]


def geotiff_matrix(tags):
    if 34264 in tags:
        return np.reshape(tags[34264].value, (4, 4))[:2][:, [0, 1, 3]]
    (i, j, _, x, y, _), (dx, dy, _) = tags[33922].value, tags[33550].value
    return np.array([[dx, 0, x - i * dx], [0, -dy, y + j * dy]])


@pytest.mark.parametrize("seed", range(8))
def test_each_pixel_keeps_its_place_in_the_world(pipeline, tmp_path, folder, seed):
    """Each pixel holds its own world coordinate, which filters leave as it is on a ramp."""
    rows, columns = np.indices((48, 64))
    geotiffs = {
        "area": ([(33550, "d", 3, (2, 3, 0)), (33922, "d", 6, (4, 5, 0, 100, 200, 0))], 0.5),
        "matrix": ([(34264, "d", 16, (2, 1, 0, 9, 1, -3, 0, 7, 0, 0, 0, 0, 0, 0, 0, 1))], 0.5),
    }
    geotiffs["point"] = ([*geotiffs["area"][0], (34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, 2))], 0)

    def on_map(path, centre):
        with tifffile.TiffFile(path) as file:
            rows, columns = np.indices(file.pages.first.shape) + centre
            return np.tensordot([1, 0.7] @ geotiff_matrix(file.pages.first.tags), [columns, rows, rows**0], 1)

    def in_sky(header):
        rows, columns = np.indices((header["NAXIS2"], header["NAXIS1"]))
        x, y = WCS(header).pixel_to_world_values(columns, rows)
        return x + 0.7 * y

    for name, (tags, centre) in geotiffs.items():
        tifffile.imwrite(folder / f"{name}.tif", np.zeros(rows.shape, "f4"), extratags=tags)
        tifffile.imwrite(
            folder / f"{name}.tif", on_map(folder / f"{name}.tif", centre).astype("f4"), extratags=tags
        )
    systems = {
        "steps": {"CDELT1": -2.0, "CDELT2": 3.0},
        "cd": {"CD1_1": 2.0, "CD1_2": 1.0, "CD2_1": -1.0, "CD2_2": 3.0},
        "pc": {"CDELT1": 2.0, "CDELT2": 3.0, "PC1_2": 0.3},
        "angle": {"CDELT1": 0.6, "CDELT2": 0.9, "CROTA2": 30.0, "CRVAL1": 180.0, "CRVAL2": 0.0},
    }
    systems["angle"] |= {"CTYPE1": "RA---CAR", "CTYPE2": "DEC--CAR"}
    for name, cards in systems.items():
        unit = fits.PrimaryHDU(np.zeros(rows.shape, "f4"))
        unit.header.update({"CRPIX1": 10.5, "CRPIX2": 7.0, "CRVAL1": 50.0, "CRVAL2": 20.0, **cards})
        unit.data = in_sky(unit.header).astype("f4")
        unit.writeto(folder / f"{name}.fits")
    affine = np.array([[2, 0, 0, 5], [0, 0, 3, 1], [0, -4, 0, 9], [0, 0, 0, 1]])
    scan = nibabel.Nifti1Image((2 * columns - 4 * rows + 14).T.astype("f4"), affine)
    scan.set_qform(affine, 1)
    scan.to_filename(folder / "scan.nii")

    assert errors_in(convert_all(pipeline, stages=random_chain(seed))) == {}

    def assert_middle_agrees(values, expected):
        y, x = (side // 2 for side in values.shape)
        middle = np.s_[y - 5 : y + 5, x - 5 : x + 5]
        np.testing.assert_allclose(values[middle], expected[middle], atol=0.2)

    for name, (_, centre) in geotiffs.items():
        path = tmp_path / f"out/{name}.tif"
        assert_middle_agrees(tifffile.imread(path), on_map(path, centre))
    for name in systems:
        values, header = fits.getdata(tmp_path / f"out/{name}.fits", header=True)
        assert_middle_agrees(values, in_sky(header))
    result = nibabel.load(tmp_path / "out/scan.nii")
    assert result.header["sform_code"] > 0 or seed % 2 == 0
    for form in (result.get_sform(), result.get_qform()) if result.header["sform_code"] else ():
        i, j = np.indices(result.shape)
        assert_middle_agrees(result.get_fdata(), np.tensordot(form[0] + form[2], [i, j, 0 * i, i**0], 1))


@pytest.mark.parametrize(("stages", "expected"), [(TURN, [98, 204]), (HALVE, [102, 49]), ([], [204, 98])])
def test_resolution_follows(pipeline, tmp_path, folder, stages, expected):
    names = [f"a.{extension}" for extension in ("png", "jpg", "tif", "bmp")]
    for name in names:
        Image.fromarray(noise()).save(folder / name, dpi=(204, 98))
    convert_all(pipeline, stages=stages)
    for name in names:
        with Image.open(tmp_path / "out" / name) as image:
            assert [round(float(each)) for each in image.info["dpi"]] == expected, name


def test_pixel_aspect_crosses_formats_and_turns(pipeline, tmp_path, folder):
    aspect = {"pixelAspectRatio": ("float", struct.pack("<f", 2))}
    write_exr(folder / "a.exr", {name: np.ones((8, 8), "<f2") for name in "RGB"}, extra=aspect)
    saves = [{"save": f"out/a.{extension}"} for extension in ("jpg", "png", "tif", "dpx")]
    convert_all(pipeline, "exr", [*saves, *TURN], compression="none")
    with Image.open(tmp_path / "out/a.jpg") as jpeg, Image.open(tmp_path / "out/a.png") as png:
        assert jpeg.info["jfif_density"] == png.info["aspect"] == (1, 2)
    with tifffile.TiffFile(tmp_path / "out/a.tif") as file:
        assert file.pages.first.resolution == (1, 2)
    assert tags_of(tmp_path / "out/a.dpx")[0]["File:AspectRatio"] == "2 1"
    assert read_exr(tmp_path / "out/a.exr").attributes["pixelAspectRatio"][1] == struct.pack("<f", 0.5)


def test_exif_and_xmp_follow_and_thumbnails_go(pipeline, tmp_path, folder):
    thumbnail = save(tmp_path / "thumbnail.jpg", noise(7))
    paths = [save(folder / f"a.{extension}", noise(0, (40, 60, 3))) for extension in ("jpg", "png", "webp")]
    tags = {"ExifImageWidth": 60, "ExifImageHeight": 40, "XResolution": 300, "YResolution": 100}
    tags |= {"FocalPlaneXResolution": 4000, "FocalPlaneYResolution": 2000}
    arguments = [f"-{group}:{name}={value}" for group in ("EXIF", "XMP") for name, value in tags.items()]
    arguments += ["-XMP-tiff:ImageWidth=60", "-EXIF:SubjectArea=10 20 8 4", f"-ThumbnailImage<={thumbnail}"]
    exiftool("-overwrite_original", *arguments, *paths)
    results = [tmp_path / "out" / path.name for path in paths]

    convert_all(pipeline, stages=[*HALVE, *TURN])
    for found in tags_of(*results):
        for exif, main in [("ExifIFD", "IFD0"), ("XMP-exif", "XMP-tiff")]:
            assert [found[f"{exif}:ExifImage{side}"] for side in ("Width", "Height")] == [20, 30]
            assert [found[f"{exif}:FocalPlane{axis}Resolution"] for axis in "XY"] == [1000, 2000]
            assert [found[f"{main}:{axis}Resolution"] for axis in "XY"] == [50, 150]
        assert (found["XMP-tiff:ImageWidth"], found["ExifIFD:SubjectArea"]) == (20, "10 5 2 4")
    for stages, is_kept in [([{"gaussian": 9}], False), ([], True)]:
        convert_all(pipeline, stages=stages)
        assert [thumbnail.read_bytes() in path.read_bytes() for path in results] == [is_kept] * 3


def test_tags_of_what_is_gone_go_too(pipeline, tmp_path, folder):
    xmp = b'<x><d GCamera:MotionPhoto="1" GPano:FullPanoWidthPixels="16" dc:kept="1"><xmp:Thumbnails>'
    Image.fromarray(noise()).save(folder / "a.jpg", xmp=xmp + b"old</xmp:Thumbnails></d></x>")
    convert_all(pipeline, stages=HALVE)
    with Image.open(tmp_path / "out/a.jpg") as image:
        assert image.info["xmp"] == b'<x><d GPano:FullPanoWidthPixels="8" dc:kept="1"></d></x>'
    assert "panorama" in warnings_in(convert_all(pipeline, stages=TURN))["a.jpg"]
    assert "panorama" in errors_in(replace_all(pipeline, TURN))["a.jpg"]


def test_photoshop_keeps_iptc_but_not_its_thumbnail(pipeline, tmp_path, folder):
    def resource(number, data):
        return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data

    block = resource(1036, b"old picture!") + resource(1028, b"\x1c\2\x78\0\3cap")
    tifffile.imwrite(folder / "a.tif", noise(), extratags=[(34377, "B", len(block), block)])
    convert_all(pipeline, stages=[{"gaussian": 1}])
    result = (tmp_path / "out/a.tif").read_bytes()
    assert b"\0\3cap" in result and b"old picture" not in result


def test_png_scale_and_exif_in_text(pipeline, tmp_path, folder):
    exif = exif_with({0x112: 6, 0x10F: "Maker"})
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nexif\n{len(exif):8}\n{exif.hex()}\n", zip=True)
    Image.fromarray(noise()).save(folder / "a.png", pnginfo=info)
    png = (folder / "a.png").read_bytes()
    (folder / "a.png").write_bytes(png[:33] + png_chunk(b"sCAL", b"\x012\x003") + png[33:])
    convert_all(pipeline, stages=HALVE)
    with Image.open(tmp_path / "out/a.png") as image:
        assert (image.size, image.getexif()[0x112], image.getexif()[0x10F]) == ((6, 8), 1, "Maker")
    assert png_chunks(tmp_path / "out/a.png")[b"sCAL"] == b"\x016\x004"


def ome_pixels(path):
    with tifffile.TiffFile(path) as file:
        return ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels").attrib


@pytest.mark.parametrize("volume", [False, True])
def test_microscope_descriptions_follow(pipeline, tmp_path, folder, volume):
    pixels = numbers((20, 40), "uint16")
    tifffile.imwrite(folder / "imagej.tif", pixels, imagej=True, resolution=(10, 10), metadata={"unit": "um"})
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.3}
    tifffile.imwrite(folder / "a.ome.tif", pixels, metadata=sizes, byteorder=">")
    tifffile.imwrite(folder / "shaped.tif", pixels, resolution=(1e5, 1e5), resolutionunit="centimeter")
    files = convert_all(pipeline, "tif", [*HALVE, *TURN], {"path": "in", "volume": volume}, type="float")
    assert errors_in(files) == warnings_in(files) == {}
    with tifffile.TiffFile(tmp_path / "out/imagej.tif") as file:
        assert (file.pages.first.resolution, file.imagej_metadata["unit"]) == ((5, 5), "um")
    found = ome_pixels(tmp_path / "out/a.ome.tif")
    assert [found[name] for name in ("SizeX", "SizeY", "Type", *sizes)] == ["10", "20", "float", "0.6", "0.2"]
    with tifffile.TiffFile(tmp_path / "out/shaped.tif") as file:
        assert file.shaped_metadata[0]["shape"] == [20, 10]
        assert (file.pages.first.resolution, file.pages.first.resolutionunit) == ((5e4, 5e4), 3)


def test_a_trimmed_stack_counts_its_slices_anew(pipeline, tmp_path, folder):
    for name in ("imagej", "ome"):
        tifffile.imwrite(folder / f"{name}.tif", numbers((7, 8, 9)), metadata={"axes": "ZYX"}, **{name: True})
    convert_all(
        pipeline, stages=[{"box": {"size": 3, "border": "valid"}}], source={"path": "in", "volume": True}
    )
    for name in ("imagej", "ome"):
        with tifffile.TiffFile(tmp_path / f"out/{name}.tif") as file:
            assert (file.series[0].kind, file.series[0].axes, file.asarray().shape) == (
                name,
                "ZYX",
                (5, 6, 7),
            )


def test_an_ome_set_does_not_point_at_the_raw_files(pipeline, tmp_path, folder):
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="{z}.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(2)
    )
    for z in range(2):
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}"><Image>'
            '<Pixels DimensionOrder="XYZCT" Type="uint8" '
            f'SizeX="16" SizeY="12" SizeZ="2" SizeC="1" SizeT="1"><Channel/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(folder / f"{z}.tif", noise(z, (12, 16)), description=xml, metadata=None)
    assert warnings_in(convert_all(pipeline, stages=HALVE)) == {}
    assert tifffile.imread(tmp_path / "out/0.tif").shape == (2, 6, 8)
    assert "OME" in warnings_in(convert_all(pipeline, "clean.tif"))["0.tif"]
    assert b"FileName" not in (tmp_path / "out/0.clean.tif").read_bytes()


def test_gdal_statistics_go_and_no_data_stays(pipeline, tmp_path, folder):
    xml = '<GDALMetadata><Item name="STATISTICS_MEAN">5</Item><Item name="UNIT">m</Item></GDALMetadata>'
    tags = [(42112, "s", 0, xml), (42113, "s", 0, "-9999")]
    tifffile.imwrite(folder / "a.tif", np.full((4, 4), 100, "f4"), extratags=tags)
    assert warnings_in(convert_all(pipeline, stages=[{"exposure": 1}])) == {}
    with tifffile.TiffFile(tmp_path / "out/a.tif") as file:
        assert file.pages.first.nodata == -9999
        assert file.pages.first.tags[42112].value == '<GDALMetadata><Item name="UNIT">m</Item></GDALMetadata>'


@pytest.mark.parametrize(
    ("dtype", "no_data", "units", "new_type", "is_kept"),
    [
        ("f4", "-9999", "normalized", "double", True),
        ("f4", "-9999", "normalized", "half", False),
        ("f4", "-1000", "normalized", "half", True),
        ("f4", "nan", "normalized", "half", True),
        ("f4", "nan", "stored", "int16", False),
        ("f8", "-1.7976931348623157e+308", "normalized", "float", False),
        ("f8", "-9999.9", "normalized", "float", False),
        ("i2", "-9999", "normalized", "float", False),
        ("i2", "-9999", "stored", "float", True),
        ("i2", "-9999", "stored", "uint16", False),
        ("i4", "2147483647", "stored", "float", False),
        ("u2", "0.0", "normalized", "uint8", True),
    ],
)
def test_no_data_stays_while_it_marks_the_holes(pipeline, tmp_path, dtype, no_data, units, new_type, is_kept):
    holes = np.eye(4, dtype=bool)
    heights = np.where(holes, float(no_data), 1000).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, no_data)])
    warnings = run_on(pipeline, {"path": "a.tif", "units": units}, "b.tif", type=new_type).stderr
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.pages.first.tags.valueof(42113) == (no_data if is_kept else None)
        if is_kept:
            np.testing.assert_array_equal(file.asarray()[holes].astype("f8"), float(no_data))
    assert ("no-data value" in warnings) != is_kept


@pytest.mark.parametrize(
    ("stages", "units", "output", "kept"),
    [
        ([{"gaussian": 1}], "normalized", {}, {"site", "SCALE", "DESCRIPTION"}),
        ([], "normalized", {"type": "float"}, {"site", "DESCRIPTION"}),
        ([], "stored", {"type": "float"}, {"site", "SCALE", "DESCRIPTION"}),
        ([{"channels": "1"}], "normalized", {}, {"site"}),
        ([{"channels": ["2", "1", "0"]}], "normalized", {}, {"site"}),
    ],
)
def test_what_gdal_says_of_a_band_goes_when_it_is_untrue(pipeline, tmp_path, stages, units, output, kept):
    xml = (
        '<GDALMetadata><Item name="site">sample="hill"</Item>'
        '<Item name="SCALE" sample="0" role="scale">0.1</Item>'
        '<Item name="DESCRIPTION" sample="0" role="description">infrared</Item></GDALMetadata>'
    )
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 5, 3), 100, "u2"), extratags=[(42112, "s", 0, xml)])
    warnings = run_on(pipeline, {"path": "a.tif", "units": units}, "b.tif", *stages, **output).stderr
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert {
            item.get("name") for item in ElementTree.fromstring(file.pages.first.tags[42112].value)
        } == kept
    assert ("no longer be true" in warnings) == (len(kept) < 3)


@pytest.mark.parametrize(("units", "value", "unit"), [("normalized", 1, None), ("stored", 65535, "adu")])
def test_a_fits_unit_stays_only_with_its_counts(pipeline, tmp_path, units, value, unit):
    fits.writeto(tmp_path / "a.fits", np.full((4, 5), 65535, "u2"), fits.Header({"BUNIT": "adu"}))
    warnings = run_on(pipeline, {"path": "a.fits", "units": units}, "b.fits", type="float").stderr
    result, header = fits.getdata(tmp_path / "b.fits", header=True)
    assert (result[0, 0], header.get("BUNIT")) == (value, unit)
    assert ("FITS unit" in warnings) == (unit is None)


@pytest.mark.parametrize(("name", "world"), [("a.tif", "a.tfw"), ("a.JPG", "a.JGW"), ("a.png", "a.wld")])
def test_a_map_with_a_world_file_is_not_moved_in_place(pipeline, folder, name, world):
    Image.fromarray(noise()).save(folder / name)
    (folder / world).write_text("10\n0\n0\n-10\n500000\n4000000\n")
    before = (folder / name).read_bytes()
    assert world in pipeline("run", pipeline.config(HALVE, output="in"), "--in-place", status=1).stderr
    assert (folder / name).read_bytes() == before
    pipeline("run", pipeline.config([{"gaussian": 1}], output="in"), "--in-place")


@pytest.mark.parametrize("across", [1, 2])
def test_the_loss_of_an_avif_s_pixel_aspect_is_told(pipeline, folder, across):
    Image.fromarray(noise()).save(folder / "a.avif")
    content = (folder / "a.avif").read_bytes()
    # The box of channel depths is as long, and may be absent.
    at = content.index(b"pixi")
    (folder / "a.avif").write_bytes(
        content[:at] + b"pasp" + struct.pack(">II", across, 1) + content[at + 12 :]
    )
    assert ("pixel aspect" in warnings_in(convert_all(pipeline, "png")).get("a.avif", "")) == (across == 2)


def test_dpx_keeps_its_header_until_pixels_move(pipeline, tmp_path, data):
    source = data / "tiff-dpx/dpx_nuke_10bits_rgb.dpx"
    convert_all(pipeline, stages=[{"gaussian": 1}], source=str(source))
    before, after = source.read_bytes(), (tmp_path / "out" / source.name).read_bytes()
    assert (after[:4], after[36:660], after[1408:2048]) == (before[:4], before[36:660], before[1408:2048])
    convert_all(pipeline, stages=HALVE, source=str(source))
    after = (tmp_path / "out" / source.name).read_bytes()
    assert after[1424:1432] == after[772:780] != before[772:780]


def test_camera_raw_gets_a_date_as_exif_spells_it(pipeline, tmp_path, folder):
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Maker"), (272, "s", 0, "Model")]
    tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    mosaic = numbers((64, 96), "uint16") * 500
    date = "1997:04:23 10:11:12"
    tifffile.imwrite(
        folder / "a.dng", mosaic, photometric="cfa", datetime=date, extratags=tags, metadata=None
    )
    assert errors_in(convert_all(pipeline, "jpg")) == {}
    with Image.open(tmp_path / "out/a.jpg") as image:
        assert image.getexif()[0x132] == image.getexif().get_ifd(0x8769)[0x9003] == date
