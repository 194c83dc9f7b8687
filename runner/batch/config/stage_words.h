#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

// For a word that people use for one of `stages`, the end of a message: "; did you mean 'gaussian'?".
// Otherwise it is empty. `word` is in lower case, with _ for -.
std::string advice_for_stage_word(std::string_view word, const std::vector<std::string>& stages);

}  // namespace pipeline
