#pragma once

#include "runner/formats/encoder.h"
#include "runner/formats/jpeg/jpeg_headers.h"

// What a JPEG file holds beside its pixels.
namespace pipeline {

void read_jpeg_segments(const JpegHeaders& headers, Metadata& metadata, Warnings& warnings);

// States what lies between the scans and after the picture. `file` is whole, and its picture is sound.
void note_rest_of_jpeg(ByteView file, const JpegHeaders& headers, Contents& found);

void append_jpeg_segment(Bytes& file, JpegMarker marker, std::string_view prefix, ByteView data);
void append_jpeg_metadata(Bytes& file, const Outgoing& outgoing);

}  // namespace pipeline
