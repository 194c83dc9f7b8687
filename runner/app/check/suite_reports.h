#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runner/app/check/session.h"

namespace pipeline {

// Failures first, then by name.
void sort_cases(Suite& suite);
std::size_t count_cases(const Suite& suite, Verdict verdict);

// The reason and the figures.
std::string describe(const Case& result);
// "blur.yaml: 2 failed, 10 passed"
std::string suite_summary(const Suite& suite);

std::string suites_json(const std::vector<Suite>& suites);
std::string suites_junit(const std::vector<Suite>& suites);
std::string suites_html(const std::vector<Suite>& suites);

}  // namespace pipeline
