#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runner/base/usage_error.h"
#include "runner/batch/config/settings.h"

namespace pipeline {

// A config's text, or the flag that a value came from.
struct SourceText {
  std::string name;
  std::string text;
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// A YAML value that knows where it was written.
struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };
  struct Entry {
    NodePtr key;
    NodePtr value;
  };

  Kind kind = Kind::null;
  std::string text;
  std::vector<NodePtr> items;
  std::vector<Entry> entries;  // In the order written, duplicates too.

  std::shared_ptr<const SourceText> source;
  int line = 0;  // As in Origin.
  int column = 0;
  bool is_from_flag = false;  // All of its text is, directly or through a variable.

  Origin origin() const;
  [[noreturn]] void reject(const std::string& message) const;
};

// An alias shares its anchor's node, so the result is no larger than the text. Throws UsageError.
NodePtr parse_document(SourceText source, const DocumentLimits& limits);

NodePtr flag_value(const std::string& flag, const std::string& text);

[[noreturn]] void reject_nesting(const Node& node, const DocumentLimits& limits);

}  // namespace pipeline
