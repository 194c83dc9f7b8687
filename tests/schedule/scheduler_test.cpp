#include "runner/engine/scheduler.h"

#include <algorithm>
#include <map>
#include <random>
#include <stdexcept>

#include "runner/engine/admission.h"
#include "tests/schedule/fake_backend.h"
#include "tests/support/catch.h"

namespace pipeline {
namespace {

using Kind = JobFailure::Kind;

enum class Trouble : std::uint8_t {
  none,
  open,
  read,
  filter,
  write,
  host_memory,
  backend_memory,
  fault,
  interrupt,
  wait_for_company
};

struct FakeFile {
  std::size_t bytes = 1;
  int microseconds = 0;
  Trouble trouble = Trouble::none;

  int written = 0;
  int finished = 0;
  std::optional<JobFailure> failure;
  std::string device;
};

// A batch whose tasks only sleep and keep count. The file's index travels as the picture's width.
class World {
 public:
  std::vector<FakeFile> files;
  ScheduleOptions options{4, 1000};
  std::size_t real_memory = SIZE_MAX;  // Reading throws bad_alloc past this.
  std::atomic<bool> stop{false};

  std::size_t peak_shared_bytes = 0;  // With more than one file holding memory.
  std::size_t peak_holders = 0;
  std::size_t peak_tasks = 0;
  std::size_t tasks = 0;
  std::atomic<int> most_filtering{0};

  void run(const std::vector<FakeBackend::Device>& devices) {
    FakeBackend backend(devices, [this](Job& job, int slowness) { filter(job, slowness); });
    const auto make_task = [this](std::size_t index) { return std::make_unique<FakeTask>(*this, index); };
    run_tasks(files.size(), make_task, backend, options, stop);
  }

  std::size_t count_finished() const { return std::ranges::count(files, 1, &FakeFile::finished); }

 private:
  class FakeTask final : public Task {
   public:
    FakeTask(World& world, std::size_t index) : world_(world), index_(index), file_(world.files[index]) {
      const std::scoped_lock lock(world_.mutex_);
      world_.peak_tasks = std::max(world_.peak_tasks, ++world_.tasks);
    }
    FakeTask(const FakeTask&) = delete;
    FakeTask& operator=(const FakeTask&) = delete;
    ~FakeTask() override {
      const std::scoped_lock lock(world_.mutex_);
      --world_.tasks;
    }

    std::size_t open(Job& job) override {
      pass(Trouble::open);
      job.plan.passes.resize(1);
      return file_.bytes;
    }
    void read(Job& job) override {
      pass(Trouble::read);
      world_.take(index_);
      job.input.format.shape.width = static_cast<int>(index_);
    }
    void write(Job& job) override {
      sleep(file_.microseconds);
      world_.give_back(index_);
      pass(Trouble::write);
      file_.written += std::cmp_equal(job.outputs.at(0).format.shape.width, index_) ? 1 : 100;
    }
    void finish(Job& job) override {
      ++file_.finished;
      file_.failure = job.failure;
      file_.device = job.device;
    }

   private:
    void pass(Trouble step) const {
      sleep(file_.microseconds / 4);
      if (file_.trouble == step) throw std::runtime_error("planted");
    }

    World& world_;
    std::size_t index_;
    FakeFile& file_;
  };

  static void sleep(int microseconds) {
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  }

  void take(std::size_t index) {
    const std::scoped_lock lock(mutex_);
    if (held_bytes_ + files[index].bytes > real_memory) throw std::bad_alloc();
    if (files[index].trouble == Trouble::host_memory && holders_ > 0) throw std::bad_alloc();
    held_bytes_ += files[index].bytes;
    peak_holders = std::max(peak_holders, ++holders_);
    if (holders_ > 1) peak_shared_bytes = std::max(peak_shared_bytes, held_bytes_);
  }

  void give_back(std::size_t index) {
    const std::scoped_lock lock(mutex_);
    held_bytes_ -= files[index].bytes;
    --holders_;
  }

  bool has_company() {
    const std::scoped_lock lock(mutex_);
    return holders_ > 1;
  }

  void wait_for_company() {
    ++filtering_;
    for (int tries = 0; tries < 5000 && most_filtering < 2; ++tries) {
      if (const int now = filtering_; now > 1) most_filtering = now;
      sleep(1000);
    }
    --filtering_;
  }

  void filter(Job& job, int slowness) {
    const std::size_t index = job.input.format.shape.width;
    const FakeFile& file = files[index];
    sleep(file.microseconds * slowness);
    if (file.trouble == Trouble::wait_for_company) wait_for_company();
    if (file.trouble == Trouble::interrupt) stop = true;
    if (*job.cancelled) job.failure = {Kind::cancelled};
    if (file.trouble == Trouble::filter) job.failure = {Kind::file, "planted"};
    if (file.trouble == Trouble::fault) job.failure = {Kind::device_fault, "planted"};
    if (file.trouble == Trouble::backend_memory && has_company()) job.failure = {Kind::out_of_memory};
    if (job.failure) return give_back(index);
    job.outputs.push_back(std::move(job.input));
  }

  std::atomic<int> filtering_{0};
  std::mutex mutex_;
  std::size_t held_bytes_ = 0;
  std::size_t holders_ = 0;
};

std::vector<FakeBackend::Device> unequal_devices() { return {{2, 1}, {3, 4}, {1, 20}}; }

bool fails_the_file(Trouble trouble) { return trouble >= Trouble::open && trouble <= Trouble::write; }

TEST_CASE("each file finishes exactly once and the budget holds, under seeded delays and failures") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    World world;
    world.options.threads = std::array{1, 2, 5, 16}.at(seed % 4);
    world.files.resize(200);
    for (FakeFile& file : world.files) {
      file.bytes = random() % 40 == 0 ? 1500 : 1 + random() % 400;  // A few are larger than the budget.
      file.microseconds = static_cast<int>(random() % 200);
      if (random() % 5 == 0) file.trouble = static_cast<Trouble>(1 + random() % 6);
    }
    world.run(seed % 3 == 0 ? std::vector<FakeBackend::Device>() : unequal_devices());

    for (const FakeFile& file : world.files) {
      REQUIRE(file.finished == 1);
      REQUIRE(file.failure.has_value() == fails_the_file(file.trouble));
      REQUIRE(file.written == (fails_the_file(file.trouble) ? 0 : 1));
    }
    CHECK(world.peak_shared_bytes <= world.options.budget_bytes);
    CHECK(world.tasks == 0);
    CHECK_FALSE(world.stop);
  }
}

TEST_CASE("files overlap on every device even with one thread, and few are in flight") {
  World world;
  world.options = {1, SIZE_MAX};
  world.files.assign(300, {.microseconds = 100});
  world.run({{2, 50}, {2, 100}, {2, 400}});
  std::map<std::string, int> files_of;
  for (const FakeFile& file : world.files) ++files_of[file.device];
  CHECK(files_of.size() == 3);
  CHECK(files_of["fake:0"] > files_of["fake:2"]);
  CHECK(world.peak_holders > 3);
  CHECK(world.peak_tasks <= 12);
}

TEST_CASE("a backend that works inside submit() is entered by several threads at once") {
  World world;
  world.options = {4, SIZE_MAX};
  world.files.assign(4, {.trouble = Trouble::wait_for_company});
  world.run({});
  CHECK(world.most_filtering > 1);
}

TEST_CASE("out of memory lowers concurrency, and fails only a file that does not fit alone") {
  World world;
  world.options = {8, SIZE_MAX};
  world.real_memory = 250;
  world.files.assign(100, {.bytes = 100, .microseconds = 200});
  world.files[40].bytes = 251;
  world.run(unequal_devices());
  CHECK(world.count_finished() == 100);
  CHECK(std::ranges::count(world.files, 1, &FakeFile::written) == 99);
  CHECK(world.files[40].failure.value_or(JobFailure()).message.starts_with("out of memory"));
}

TEST_CASE("a device fault, an interruption, or a failure with fail_fast ends the run") {
  for (const Trouble trouble : {Trouble::fault, Trouble::interrupt, Trouble::filter}) {
    World world;
    world.options.fail_fast = trouble == Trouble::filter;
    world.files.assign(100'000, {.microseconds = 50});
    world.files[20].trouble = trouble;
    world.run(unequal_devices());
    CHECK(world.stop);
    CHECK(world.tasks == 0);
    CHECK(world.count_finished() < world.files.size());
    CHECK(world.files[20].finished == (trouble == Trouble::interrupt ? 0 : 1));
    // Whatever was written is known to be, and no other file is blamed.
    world.files.erase(world.files.begin() + 20);
    CHECK(std::ranges::all_of(
        world.files, [](const FakeFile& file) { return file.finished == file.written && !file.failure; }));
  }
}

TEST_CASE("small files do not overtake a large one that waits") {
  Admission admission(3, 100, 8);
  for (const std::size_t bytes : {10, 95, 10}) admission.opened(admission.next_to_open().value_or(9), bytes);
  CHECK(admission.next_to_run() == 0U);
  CHECK_FALSE(admission.next_to_run());
  admission.ended(0);
  CHECK(admission.next_to_run() == 1U);
  CHECK_FALSE(admission.next_to_run());
  admission.ended(1);
  CHECK(admission.next_to_run() == 2U);
}

TEST_CASE("half as many files run after one has run out of memory") {
  Admission admission(100, SIZE_MAX, 8);
  const auto start_all = [&admission] {
    while (const auto file = admission.next_to_open()) admission.opened(*file, 1);
    std::vector<std::size_t> started;
    while (const auto file = admission.next_to_run()) started.push_back(*file);
    return started;
  };
  REQUIRE(start_all().size() == 8);
  REQUIRE(admission.retry_after_out_of_memory(0));
  for (std::size_t file = 1; file < 8; ++file) admission.ended(file);
  REQUIRE(start_all() == std::vector<std::size_t>{0});
  admission.ended(0);
  CHECK(start_all().size() == 4);
}

}  // namespace
}  // namespace pipeline
