// A journal's records of copies name inodes and times, so no stored one can match a fresh checkout. These
// tests write one by the rules of release 0.1.0.

#include <fmt/format.h>
#include <sys/stat.h>

#include "runner/base/hash.h"
#include "runner/batch/work_list.h"
#include "stages/builtin.h"
#include "stages/core/stage.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

struct Versions {
  std::uint64_t plain;
  std::uint64_t strict;
};

Versions versions_of(const std::string& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  const auto nanoseconds = [](timespec time) {
    return std::uint64_t{1'000'000'000} * time.tv_sec + time.tv_nsec;
  };
  const std::uint64_t plain =
      hash_numbers({status.st_ino, static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim)});
  return {plain, hash_numbers({plain, nanoseconds(status.st_ctim)})};
}

TEST_CASE("outputs that the release recorded are up to date") {
  const ScratchFolder folder;
  for (const char* name : {"in/a.png", "in/b.mp4", "out/a.png", "out/b.mp4"}) write_file(folder / name, name);
  write_file(folder / "job.yaml", "input: in\noutput: out\nstages: [invert]");
  const Config config = load_config(folder / "job.yaml", {}, builtin_stages());

  const auto line = [&](const std::string& name, std::uint64_t source) {
    const std::string fields = fmt::format(
        "v1 copy {} {} {} {} {}", versions_of(folder / ("out/" + name)).plain, config.outputs[0].recipe,
        hash_text(real_path(folder / "out") + "/{dir}/{name}"), source, name);
    return fmt::format("\n{} {}", hash_text(fields), fields);
  };
  const std::uint64_t picture = hash_numbers({versions_of(folder / "in/a.png").strict, hash_text("a")});
  const std::uint64_t video =
      hash_numbers({versions_of(folder / "in/b.mp4").strict, hash_numbers({hash_text("b"), 1})});
  write_file(folder / "out/.pipeline-journal",
             line("a.png", picture) + line("b.mp4", hash_numbers({0, video})));

  WorkList work(config);
  work.resume(config);
  REQUIRE(work.items().size() == 2);
  CHECK(work.items()[0].is_up_to_date());
  CHECK(work.items()[1].is_up_to_date());
  CHECK(work.items()[0].targets[0].rule == hash_text(real_path(folder / "out") + "/{dir}/{name}"));
}

template <bool kIsLater>
class Growing final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("size", size_, "");
    if (kIsLater) parameters.add("extra", extra_, "").added_later();
  }
  void lower(Lowering& /*lowering*/) const override {}

 private:
  int size_ = 3;
  int extra_ = 7;
};

template <bool kIsLater>
std::uint64_t recipe_of(const std::string& values) {
  Registry registry;
  registry.add<Growing<kIsLater>>({"grow"});
  return load_config(SourceText{"job", "stages: [grow: " + values + "]"}, {}, registry).outputs[0].recipe;
}

TEST_CASE("a parameter that is added later changes a recipe only when it is used") {
  CHECK(recipe_of<true>("5") == recipe_of<false>("5"));
  CHECK(recipe_of<true>("{size: 5, extra: 7}") == recipe_of<false>("5"));
  CHECK(recipe_of<true>("{size: 5, extra: 8}") != recipe_of<false>("5"));
}

}  // namespace
}  // namespace pipeline
