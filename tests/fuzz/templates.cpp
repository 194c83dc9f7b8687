#include "runner/base/output_template.h"
#include "runner/base/usage_error.h"
#include "tests/fuzz/fuzz.h"

void pipeline::fuzz(std::string_view text) {
  try {
    const OutputTemplate names(take_line(text));
    const std::string path = names.expand(text, 1);
    require(names.uses_frame() == (path != names.expand(text, 2)));
    require(names.has_fields() || path == names.expand("other/name.png", 2));
    require(text.starts_with('/') || !path.starts_with('/'));
  } catch (const SyntaxError&) {
    return;
  }
}
