#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"

namespace pipeline {
namespace {

// NumPy's codes, in the order of NumberType.
constexpr std::array<std::string_view, 12> kTypeCodes{"u1", "i1", "u2", "i2", "u4", "i4",
                                                      "f2", "f4", "f8", "u8", "i8", "b1"};
constexpr std::size_t kMostHeaderBytes = 1 << 16;

[[noreturn]] void throw_damaged_npy() { throw IoError("damaged header: it is not one that NumPy writes"); }

// What follows `key` in the header, which is a Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw_damaged_npy();
  return trim(header.substr(colon + 1));
}

std::vector<std::uint64_t> parse_shape(std::string_view text) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) throw_damaged_npy();
  std::vector<std::uint64_t> sizes;
  for (std::string_view part : split(text.substr(1, close - 1), ',')) {
    part = trim(part);
    if (part.empty()) continue;
    if (part.ends_with('L')) part.remove_suffix(1);  // Python 2's long integers.
    const auto size = parse_number<std::uint64_t>(part);
    if (!size) throw_damaged_npy();
    sizes.push_back(*size);
  }
  return sizes;
}

class NpyReader final : public ArrayReader {
 public:
  NpyReader(const std::filesystem::path& path, const ArrayReadOptions& options) : file_(path) {
    const std::string dictionary = read_dictionary();
    const NumberType type = read_type(after_key(dictionary, "descr"));
    const std::string_view is_fortran = after_key(dictionary, "fortran_order");
    if (!is_fortran.starts_with("True") && !is_fortran.starts_with("False")) throw_damaged_npy();
    const std::vector<std::uint64_t> sizes = parse_shape(after_key(dictionary, "shape"));

    std::vector<Axis> axes{Axis::z, Axis::y, Axis::x};
    if (sizes.size() < axes.size()) axes.erase(axes.begin(), axes.end() - std::ssize(sizes));
    if (is_picture_with_channels(sizes, options)) axes = {Axis::y, Axis::x, Axis::channel};
    format =
        checked_format(sizes, axes, type, options)
            .packed(is_fortran.starts_with("True") ? IndexOrder::first_fastest : IndexOrder::last_fastest);
    if (format.bytes() > file_.size() - start_) throw_cut_off();
    if (format.bytes() < file_.size() - start_)
      throw IoError("holds more than its header says, as when several arrays are saved to one file");
    header = std::make_shared<ArrayHeader>(ArrayHeader{NpyHeader()});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    HostBuffer numbers = pool.allocate(format.bytes());
    file_.read(start_, numbers.data(), numbers.size());
    if (is_big_endian_) swap_bytes(format, numbers);
    return numbers;
  }

 private:
  std::string read_dictionary() {
    const Bytes head = file_.read_some(0, 12);
    if (!text_of(head).starts_with(kNpySignature)) throw IoError("not a NumPy .npy file");
    if (head.size() < 12) throw_cut_off();
    const int version = head[6];
    if (version < 1 || version > 3) throw_damaged_npy();
    const int length_bytes = version == 1 ? 2 : 4;
    const std::size_t length = load_number(&head[8], length_bytes, ByteOrder::little);
    if (length > kMostHeaderBytes) throw_damaged_npy();
    std::string dictionary(length, ' ');
    file_.read(8 + length_bytes, dictionary.data(), length);
    start_ = 8 + length_bytes + length;
    return dictionary;
  }

  // From text such as '<f4'.
  NumberType read_type(std::string_view text) {
    if (text.starts_with('[')) throw IoError("holds records, not plain numbers");
    const std::size_t close = text.find_first_of("'\"", 2);
    if (close == std::string_view::npos) throw_damaged_npy();
    const std::string_view code = text.substr(2, close - 2);
    is_big_endian_ = text[1] == '>';
    if (code.starts_with('c')) throw_complex();
    const auto found = std::ranges::find(kTypeCodes, code);
    if (found == kTypeCodes.end() || std::string_view("<>|=").find(text[1]) == std::string_view::npos) {
      throw IoError(fmt::format("holds elements of type {}; integers, floats and booleans are supported",
                                in_quotes(text.substr(1, close - 1))));
    }
    return static_cast<NumberType>(found - kTypeCodes.begin());
  }

  InputFile file_;
  std::uint64_t start_ = 0;
  bool is_big_endian_ = false;
};

}  // namespace

std::unique_ptr<ArrayReader> open_npy(const std::filesystem::path& path, const ArrayReadOptions& options) {
  return std::make_unique<NpyReader>(path, options);
}

void write_npy(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  const ArrayFormat& format = outgoing.array.format;
  std::string shape;
  for (const std::size_t size : format.sizes()) shape += fmt::format("{}, ", size);
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                       size_of(format.type) == 1 ? '|' : '<',
                                       kTypeCodes.at(static_cast<std::size_t>(format.type)), trim(shape));
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPrefixBytes = 10;
  dictionary.append(kAlignment - 1 - (kPrefixBytes + dictionary.size()) % kAlignment, ' ').append("\n");
  if (dictionary.size() > UINT16_MAX) throw IoError("the array has too many indices");

  Bytes head(kNpySignature.begin(), kNpySignature.end());
  append_number(head, 2, ByteOrder::little, 1);  // Version 1.0.
  append_number(head, 2, ByteOrder::little, dictionary.size());
  append(head, bytes_of(dictionary));
  OutputFile file(path);
  file.append(head);
  file.append(outgoing.bytes());
  file.close();
}

}  // namespace pipeline
