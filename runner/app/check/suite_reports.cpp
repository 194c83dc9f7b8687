#include "runner/app/check/suite_reports.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/app/check/viewer_page.h"
#include "runner/base/input_pattern.h"
#include "runner/base/text.h"

namespace pipeline {

extern const char* const kCheckScript;

namespace {

using Json = PageJson;

std::string xml_text(std::string_view text) {
  // XML allows neither control characters nor broken UTF-8, even escaped.
  auto safe = Json::parse(json_text(printable(text))).get<std::string>();
  for (const auto& [from, to] : {std::pair{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\"", "&quot;"},
                                 {"\uFFFE", "\uFFFD"},
                                 {"\uFFFF", "\uFFFD"}}) {
    safe = replace_all(safe, from, to);
  }
  return safe;
}

// JSON has no infinity, so the PSNR of equal pictures is null.
Json case_json(const Case& result) {
  Json json{{"name", result.name}, {"status", name_of(result.verdict)}};
  json["reason"] = result.reason.empty() ? Json() : Json(result.reason);
  const auto figure = [&result](auto member) {
    return result.figures ? Json((*result.figures).*member) : Json();
  };
  json["max_error"] = figure(&Figures::max_error);
  json["fraction"] = figure(&Figures::fraction);
  json["psnr"] = figure(&Figures::psnr);
  json["ssim"] = figure(&Figures::ssim);
  json["worst_x"] = figure(&Figures::worst_x);
  json["worst_y"] = figure(&Figures::worst_y);
  if (result.figures && result.figures->range) json["range"] = *result.figures->range;
  return json;
}

Json report_of(const std::vector<Suite>& suites) {
  Json report{{"version", 1}, {"passed", true}, {"files", Json::array()}};
  for (const Suite& suite : suites) {
    if (count_cases(suite, Verdict::failed) > 0) report["passed"] = false;
    for (const Case& result : suite.cases) {
      Json& file = report["files"].emplace_back(case_json(result));
      file["suite"] = suite.name;
      file["expected"] = suite.expected_label;
      file["actual"] = suite.actual_label;
    }
  }
  return report;
}

}  // namespace

void sort_cases(Suite& suite) {
  std::sort(suite.cases.begin(), suite.cases.end(), [](const Case& a, const Case& b) {
    return a.verdict != b.verdict ? a.verdict < b.verdict : natural_less(a.name, b.name);
  });
}

std::size_t count_cases(const Suite& suite, Verdict verdict) {
  return std::ranges::count(suite.cases, verdict, &Case::verdict);
}

std::string describe(const Case& result) {
  if (!result.figures) return result.reason;
  return result.reason + (result.reason.empty() ? "" : "; ") + describe(*result.figures);
}

std::string suite_summary(const Suite& suite) {
  std::vector<std::string> counts;
  for (const Verdict verdict :
       {Verdict::failed, Verdict::changed, Verdict::added, Verdict::removed, Verdict::passed}) {
    if (const std::size_t count = count_cases(suite, verdict))
      counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  }
  return fmt::format("{}: {}", printable(suite.name), join(counts, ", "));
}

std::string suites_json(const std::vector<Suite>& suites) { return json_text(report_of(suites), 1) + "\n"; }

std::string suites_junit(const std::vector<Suite>& suites) {
  std::string body;
  std::size_t tests = 0;
  std::size_t failures = 0;
  for (const Suite& suite : suites) {
    tests += suite.cases.size();
    failures += count_cases(suite, Verdict::failed);
    body += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"0\" time=\"{:.3f}\">\n",
        xml_text(suite.name), suite.cases.size(), count_cases(suite, Verdict::failed), suite.seconds);
    for (const Case& result : suite.cases) {
      const std::string text = xml_text(describe(result));
      const std::string content =
          result.verdict == Verdict::failed
              ? fmt::format("<failure message=\"{}\">{}</failure>", xml_text(result.reason), text)
              : fmt::format("<system-out>{}</system-out>", text);
      body += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml_text(suite.name),
                          xml_text(result.name), content);
    }
    body += "  </testsuite>\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"pipeline\" tests=\"{}\" failures=\"{}\">\n{}</testsuites>\n",
      tests, failures, body);
}

std::string suites_html(const std::vector<Suite>& suites) {
  // Each case's pictures are an element of their own, which the page reads only when the case is opened.
  std::string data = json_element("report", report_of(suites));
  std::size_t index = 0;
  for (const Suite& suite : suites) {
    for (const Case& result : suite.cases) {
      if (const auto& views = result.views) {
        data += json_element(fmt::format("views-{}", index), {{"expected", base64(views->expected.color)},
                                                              {"expected_gain", base64(views->expected.gain)},
                                                              {"actual", base64(views->actual.color)},
                                                              {"actual_gain", base64(views->actual.gain)},
                                                              {"difference", base64(views->difference)},
                                                              {"x", views->x},
                                                              {"y", views->y},
                                                              {"whole", views->is_whole}});
      }
      ++index;
    }
  }
  return viewer_page("pipeline check", data, kCheckScript);
}

}  // namespace pipeline
