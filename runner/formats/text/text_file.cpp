#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/frame/conversion.h"
#include "runner/frame/number_types.h"

namespace pipeline {
namespace {

// Only the whole text tells the size, so it is parsed on opening.
class TextReader final : public ArrayReader {
 public:
  TextReader(const std::filesystem::path& path, const ArrayReadOptions& options) {
    const InputFile file(path);
    matrix_ = parse_text_matrix(text_of(file.read_some(0, file.size())), warnings);
    const std::size_t count = std::visit([](const auto& values) { return values.size(); }, matrix_.values);
    const std::array<std::uint64_t, 2> sizes{count / matrix_.columns, matrix_.columns};
    const auto* integers = std::get_if<std::vector<std::int64_t>>(&matrix_.values);
    parsed_ = checked_format(sizes, {Axis::y, Axis::x},
                             integers != nullptr ? NumberType::int64 : NumberType::float64, options)
                  .packed(IndexOrder::last_fastest);
    format = parsed_;
    if (integers != nullptr &&
        std::ranges::all_of(*integers, [](std::int64_t value) { return std::in_range<std::int32_t>(value); }))
      format.type = NumberType::int32;
    if (matrix_.has_comments) found.unknown_tags.insert("comments between the rows");
    header = std::make_shared<ArrayHeader>(ArrayHeader{matrix_.style});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    auto* data =
        std::visit([](auto& values) { return reinterpret_cast<std::byte*>(values.data()); }, matrix_.values);
    return converted({parsed_, data}, format, pool).bytes;
  }

 private:
  TextMatrix matrix_;
  ArrayFormat parsed_;
};

// A file that is replaced keeps its looks. Any other is plain, whatever its input was.
TextStyle style_for(const OutgoingArray& outgoing) {
  const auto* source = outgoing.source_header<TextStyle>();
  if (source != nullptr && !outgoing.options.replaced_file.empty()) return *source;
  const std::string extension = to_lower(outgoing.options.extension);
  if (extension == "csv") return {.separator = ','};
  return {.separator = extension == "tsv" ? '\t' : ' '};
}

// The shortest text that reads back as the same number, and as the same kind of number.
template <typename T>
std::string spelled(T number, const TextStyle& style) {
  if constexpr (std::is_integral_v<T>) {
    return fmt::to_string(+number);
  } else {
    std::string text =
        fmt::to_string(static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(number));
    if (text.find_first_of(".en") == std::string::npos) text += ".0";
    const bool may_be_thousands =
        text.size() >= 4 && text[text.size() - 4] == '.' && text.find('e') == std::string::npos;
    if (may_be_thousands && (style.has_decimal_commas || style.separator == ';')) text += '0';
    if (!style.has_decimal_commas) return text;
    std::ranges::replace(text, '.', ',');
    return style.separator == ',' ? '"' + text + '"' : text;
  }
}

// A vector is one row, and further indices of size 1 are ignored.
std::size_t columns_of(const ArrayFormat& format) {
  std::vector<std::size_t> sizes = format.sizes();
  if (sizes.size() > 2) std::erase(sizes, 1);
  return sizes.empty() ? 1 : sizes.back();
}

}  // namespace

std::unique_ptr<ArrayReader> open_text(const std::filesystem::path& path, const ArrayReadOptions& options) {
  return std::make_unique<TextReader>(path, options);
}

void write_text(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  constexpr std::size_t kBlockBytes = 1 << 20;
  const ArrayFormat& format = outgoing.array.format;
  const TextStyle style = style_for(outgoing);
  const std::size_t columns = columns_of(format);
  OutputFile file(path);
  std::string text = style.title;
  with_number_type(format.type, [&]<typename T>(T /*type*/) {
    const std::span numbers(reinterpret_cast<const T*>(outgoing.array.data), format.count());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      text += spelled(numbers[i], style);
      if ((i + 1) % columns != 0) {
        text += style.separator;
      } else {
        text += style.has_crlf ? "\r\n" : "\n";
      }
      if (text.size() >= kBlockBytes) file.append(bytes_of(std::exchange(text, {})));
    }
  });
  file.append(bytes_of(text));
  file.close();
}

}  // namespace pipeline
