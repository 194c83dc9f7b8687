#include "runner/formats/text/text_matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runner/base/text.h"

namespace pipeline {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kAnySeparator = " \t,;\"";

using Cells = std::vector<std::string_view>;

struct Line {
  std::size_t number;
  std::string_view text;

  template <typename... Values>
  [[noreturn]] void reject(fmt::format_string<Values...> message, Values&&... values) const {
    throw IoError(fmt::format("line {}: {}", number, fmt::format(message, std::forward<Values>(values)...)));
  }
};

std::string shown(std::string_view cell) {
  constexpr std::size_t kLongest = 40;
  return in_quotes(cell.substr(0, kLongest)) + (cell.size() > kLongest ? "..." : "");
}

// Without empty rows and comments. A spreadsheet's #N/A is no comment.
std::vector<Line> lines_with_content(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto end = std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; });
    const std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    const std::string_view start = trim(line).substr(0, 2);
    const bool is_comment = start == "#" || start == "# " || start == "%" || start == "% ";
    if (!is_comment && line.find_first_not_of(kAnySeparator) != std::string_view::npos)
      lines.push_back({number, line});
  }
  return lines;
}

Cells words_of(std::string_view text, std::string_view separators) {
  Cells words;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

// Without their quotes, and without the empty ones at the end.
Cells cells_of(std::string_view text, char separator) {
  Cells cells;
  if (separator == ' ' || separator == '\t') {
    cells = words_of(text, kBlanks);
  } else {
    bool is_quoted = false;
    std::size_t start = 0;
    for (std::size_t i = 0; i <= text.size(); ++i) {
      if (i == text.size() || (text[i] == separator && !is_quoted)) {
        cells.push_back(trim(text.substr(start, i - start)));
        start = i + 1;
      } else if (text[i] == '"') {
        is_quoted = !is_quoted;
      }
    }
  }
  for (std::string_view& cell : cells) {
    if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"'))
      cell = trim(cell.substr(1, cell.size() - 2));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

template <typename T>
std::optional<T> number_in(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  if (cell.find(',') == std::string_view::npos) return parse_number<T>(cell);
  std::string dotted(cell);
  std::ranges::replace(dotted, ',', '.');
  return parse_number<T>(dotted);
}

bool is_number(std::string_view cell) { return number_in<double>(cell).has_value(); }

bool holds_only_numbers(const Line& line) {
  return std::ranges::all_of(words_of(line.text, kAnySeparator), is_number);
}

// As MATLAB has it, a semicolon may just end a row.
std::string_view without_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t;,") + 1);
}

char find_separator(std::span<const Line> rows) {
  const auto any_has = [&](char c) {
    return std::ranges::any_of(
        rows, [c](const Line& row) { return without_end(row.text).find(c) != std::string_view::npos; });
  };
  // Blanks separate where no comma does, as in "1,5 2,5" but not in "1, 5".
  const auto has_bare_gap = [](const Line& row) {
    const Cells words = words_of(without_end(row.text), kBlanks);
    return std::ranges::adjacent_find(words, [](std::string_view left, std::string_view right) {
             return !left.ends_with(',') && !right.starts_with(',');
           }) != words.end();
  };
  if (any_has(';')) return ';';
  if (any_has(',') && !has_bare_gap(rows.front())) return ',';
  return any_has('\t') ? '\t' : ' ';
}

// "1,234" and "-12.500", but not "0,125", "1,5" or "1.5e3".
bool may_be_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t mark = cell.find_first_of(",.");
  return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && !cell.starts_with('0') &&
         std::ranges::all_of(cell.substr(mark + 1), is_digit);
}

class Parser {
 public:
  explicit Parser(char separator) { matrix_.style.separator = separator; }

  Cells cells(const Line& line) const { return cells_of(without_end(line.text), matrix_.style.separator); }

  // A first row with a slip in it must not pass for a title.
  void check_title(const Line& line, const Line& first_row, Warnings& warnings) const {
    const Cells words = cells(line);
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, is_number));
    const bool has_row_length = words.size() == cells(first_row).size();
    if ((has_row_length && 2 * numbers >= words.size()) || 3 * numbers > 2 * words.size())
      reject_word(line, words);
    if (2 * numbers > words.size())
      warnings.push_back(fmt::format("line {} is taken as a title: {}", line.number, shown(line.text)));
  }

  [[noreturn]] static void reject_word(const Line& line, const Cells& cells) {
    const auto word = std::ranges::find_if_not(cells, is_number);
    if (word != cells.end() && word->empty()) line.reject("cell {} is empty", word - cells.begin() + 1);
    line.reject("{} is not a number", shown(word == cells.end() ? line.text : *word));
  }

  void add_row(const Line& line) {
    const Cells row = cells(line);
    for (const std::string_view cell : row) {
      if (!add_number(cell)) reject_word(line, row);
      note_decimal_mark(line, cell);
    }
    if (!first_row_) {
      first_row_ = line;
      matrix_.columns = row.size();
    }
    if (matrix_.style.separator == '\t') check_tabs(line);
    if (row.size() != matrix_.columns) {
      line.reject("this row has {}, and line {} has {}", counted(row.size(), "number"), first_row_->number,
                  matrix_.columns);
    }
  }

  TextMatrix finish() && {
    // Semicolons are the habit of places where a comma is decimal and a point separates thousands.
    const bool has_semicolons = matrix_.style.separator == ';';
    if (point_ && !mark_is_decimal_ && has_semicolons) {
      point_->line.reject(
          "{} may have a decimal point or a thousands separator; save the file with commas between its "
          "numbers, and no thousands separator",
          shown(point_->cell));
    }
    if (comma_ && !mark_is_decimal_ && (!has_semicolons || has_whole_numbers_)) {
      comma_->line.reject("{} may have a decimal comma or a thousands separator; save the file with neither",
                          shown(comma_->cell));
    }
    matrix_.style.has_decimal_commas = comma_.has_value();
    return std::move(matrix_);
  }

 private:
  struct Mark {
    Line line;
    std::string_view cell;
  };

  bool add_number(std::string_view cell) {
    if (auto* integers = std::get_if<std::vector<std::int64_t>>(&matrix_.values)) {
      if (const auto integer = number_in<std::int64_t>(cell)) {
        integers->push_back(*integer);
        return true;
      }
      matrix_.values = std::vector<double>(integers->begin(), integers->end());
    }
    const auto number = number_in<double>(cell);
    if (number) std::get<std::vector<double>>(matrix_.values).push_back(*number);
    return number.has_value();
  }

  void note_decimal_mark(const Line& line, std::string_view cell) {
    if (cell.find(',') != std::string_view::npos) {
      if (!comma_) comma_ = {line, cell};
    } else if (cell.find('.') != std::string_view::npos) {
      if (!point_) point_ = {line, cell};
    } else {
      has_whole_numbers_ = true;
      return;
    }
    mark_is_decimal_ = mark_is_decimal_ || !may_be_thousands(cell);
    if (comma_ && point_) {
      line.reject("{} has a comma and {} a point; use one decimal mark, and no thousands separator",
                  shown(comma_->cell), shown(point_->cell));
    }
  }

  // Runs of tabs may just align the columns, but a spreadsheet's empty cells would shift them.
  void check_tabs(const Line& line) const {
    const Cells own = split(line.text, '\t');
    const Cells first = split(first_row_->text, '\t');
    for (std::size_t i = 0; own.size() == first.size() && i < own.size(); ++i) {
      if (own[i].empty() != first[i].empty())
        (own[i].empty() ? line : *first_row_).reject("cell {} is empty", i + 1);
    }
  }

  TextMatrix matrix_;
  std::optional<Line> first_row_;
  std::optional<Mark> comma_;
  std::optional<Mark> point_;
  bool mark_is_decimal_ = false;
  bool has_whole_numbers_ = false;
};

}  // namespace

TextMatrix parse_text_matrix(std::string_view text, Warnings& warnings) {
  if (text.find('\0') != std::string_view::npos)
    throw IoError("is not plain text; if it is UTF-16, save it as UTF-8");
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::vector<Line> lines =
      lines_with_content(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (lines.empty()) throw IoError("holds no numbers");
  const auto first_row = std::ranges::find_if(lines, holds_only_numbers);
  if (first_row == lines.end()) {
    const Line& second = lines[std::min<std::size_t>(1, lines.size() - 1)];  // The first may be a title.
    Parser::reject_word(second, words_of(second.text, kAnySeparator));
  }

  const std::span rows(first_row, lines.end());
  Parser parser(find_separator(rows));
  for (const Line& title : std::span(lines.begin(), first_row))
    parser.check_title(title, *first_row, warnings);
  for (const Line& row : rows) parser.add_row(row);
  TextMatrix matrix = std::move(parser).finish();
  matrix.style.title = text.substr(0, first_row->text.data() - text.data());
  matrix.has_comments = text.find_first_of("#%", matrix.style.title.size()) != std::string_view::npos;
  matrix.style.has_crlf = text.find("\r\n") != std::string_view::npos;
  return matrix;
}

}  // namespace pipeline
