#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "runner/engine/engine.h"
#include "tests/engine/fake_backend.h"
#include "tests/stages/harness.h"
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
  std::size_t bytes = 1;  // Of each frame.
  int microseconds = 0;
  Trouble trouble = Trouble::none;  // It befalls the last frame.
  int frames = 1;

  std::vector<int> appended;  // By the last attempt.
  int attempts = 0;
  int written = 0;
  int finished = 0;
  std::optional<JobFailure> failure;
  std::string device;
};

// A batch whose sources and sinks only sleep and keep count. A frame's file travels as its width, and its
// number as its height.
class World {
 public:
  std::vector<FakeFile> files;
  ScheduleOptions options{4, 1000};
  bool can_start_again = true;
  std::size_t real_memory = SIZE_MAX;  // Reading throws bad_alloc past this.
  std::atomic<bool> stop{false};

  std::size_t peak_shared_bytes = 0;  // With more than one frame holding memory.
  std::size_t peak_holders = 0;
  std::size_t peak_open = 0;
  std::size_t open = 0;
  std::atomic<int> most_filtering{0};

  void run(const std::vector<FakeBackend::Device>& devices) {
    FakeBackend backend(devices, [this](Job& job, int slowness) { filter(job, slowness); });
    const std::vector stages{testing::registry().make("invert", {})};
    const Chain chain(stages, {{1}});
    const auto make = [this](std::size_t index) {
      return Sequence{std::make_unique<FakeSource>(*this, index), std::make_unique<FakeSink>(*this, index),
                      can_start_again};
    };
    run_sequences({chain, {&backend}, testing::pool(), options},
                  {files.size(), make, [this](std::size_t index) { return files[index].frames > 10; }}, stop);
  }

  std::size_t count_finished() const { return std::ranges::count(files, 1, &FakeFile::finished); }

 private:
  struct Place {
    std::size_t file;
    int frame;
    bool operator==(const Place&) const = default;
  };

  static Place place_of(const Shape& shape) {
    return {static_cast<std::size_t>(shape.width) - 1, shape.height - 1};
  }

  class FakeFrame final : public SourceFrame {
   public:
    FakeFrame(World& world, Place place)
        : world_(world), place_(place), format_{{static_cast<int>(place.file) + 1, place.frame + 1, 1}} {}
    FakeFrame(const FakeFrame&) = delete;
    FakeFrame& operator=(const FakeFrame&) = delete;
    ~FakeFrame() override {
      if (holds_memory_) world_.give_back(place_);
    }

    std::uint64_t image_key() const override { return 0; }
    FrameDescription describe() override {
      world_.pass(place_, Trouble::open);
      return {format_};
    }
    Picture read(std::span<const Encoding> /*accepted*/, Warnings& /*warnings*/) override {
      world_.pass(place_, Trouble::read);
      world_.take(place_);
      holds_memory_ = true;
      return {format_};
    }

   private:
    World& world_;
    Place place_;
    ImageFormat format_;
    bool holds_memory_ = false;
  };

  // Every other one does not know its length.
  class FakeSource final : public SequenceSource {
   public:
    FakeSource(World& world, std::size_t index) : world_(world), next_{index, 0} {}

    std::optional<FrameWindow> next() override {
      const int frames = world_.files[next_.file].frames;
      if (next_.frame == frames) return std::nullopt;
      FrameWindow window{std::make_shared<CachedFrame>(std::make_unique<FakeFrame>(world_, next_))};
      window.is_last = ++next_.frame == frames && (frames == 1 || next_.file % 2 == 0);
      return window;
    }

   private:
    World& world_;
    Place next_;
  };

  class FakeFrameSink final : public FrameSink {
   public:
    FakeFrameSink(World& world, Place place) : world_(world), place_(place), file_(world.files[place.file]) {}

    std::vector<OutputForm> forms() const override { return {{{1}}}; }
    MemoryNeed memory(const FrameBytes& /*bytes*/) const override { return {file_.bytes}; }
    void write(std::vector<Outputs> outputs, Warnings& /*warnings*/) override {
      sleep(file_.microseconds * (place_.frame % 3 == 0 ? 1 : 0));
      world_.pass(place_, Trouble::write);
      if (place_of(outputs.at(0).at(0).format.shape) != place_)
        throw std::logic_error("another frame's picture");
    }
    bool needs_order() const override { return true; }
    void append(Warnings& /*warnings*/) override { file_.appended.push_back(place_.frame); }

   private:
    World& world_;
    Place place_;
    FakeFile& file_;
  };

  class FakeSink final : public SequenceSink {
   public:
    FakeSink(World& world, std::size_t index) : world_(world), file_(world.files[index]) {
      ++file_.attempts;
      file_.appended.clear();
      const std::scoped_lock lock(world_.mutex_);
      world_.peak_open = std::max(world_.peak_open, ++world_.open);
    }
    FakeSink(const FakeSink&) = delete;
    FakeSink& operator=(const FakeSink&) = delete;
    ~FakeSink() override {
      const std::scoped_lock lock(world_.mutex_);
      --world_.open;
    }

    std::unique_ptr<FrameSink> open(SourceFrame& /*frame*/, const FrameDescription& description) override {
      return std::make_unique<FakeFrameSink>(world_, place_of(description.format.shape));
    }
    void record(std::size_t /*frame*/, const FrameRecord& record) override { file_.device = record.device; }
    void commit() override { ++file_.written; }
    void finish(const std::optional<SequenceFailure>& failure) override {
      if (failure && failure->failure.kind == Kind::cancelled) return;
      ++file_.finished;
      if (failure) file_.failure = failure->failure;
    }

   private:
    World& world_;
    FakeFile& file_;
  };

  static void sleep(int microseconds) {
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  }

  Trouble trouble_at(Place place) const {
    return place.frame + 1 == files[place.file].frames ? files[place.file].trouble : Trouble::none;
  }

  void pass(Place place, Trouble step) const {
    sleep(files[place.file].microseconds / 4);
    if (trouble_at(place) == step) throw std::runtime_error("planted");
  }

  void take(Place place) {
    const std::scoped_lock lock(mutex_);
    if (held_bytes_ + files[place.file].bytes > real_memory) throw std::bad_alloc();
    if (trouble_at(place) == Trouble::host_memory && holders_ > 0) throw std::bad_alloc();
    held_bytes_ += files[place.file].bytes;
    peak_holders = std::max(peak_holders, ++holders_);
    if (holders_ > 1) peak_shared_bytes = std::max(peak_shared_bytes, held_bytes_);
  }

  void give_back(Place place) {
    const std::scoped_lock lock(mutex_);
    held_bytes_ -= files[place.file].bytes;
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
    const Place place = place_of(job.input.format.shape);
    const Trouble trouble = trouble_at(place);
    sleep(files[place.file].microseconds * slowness);
    if (trouble == Trouble::wait_for_company) wait_for_company();
    if (trouble == Trouble::interrupt) stop = true;
    if (*job.cancelled) job.failure = {Kind::cancelled};
    if (trouble == Trouble::filter) job.failure = {Kind::file, "planted"};
    if (trouble == Trouble::fault) job.failure = {Kind::device_fault, "planted"};
    if (trouble == Trouble::backend_memory && has_company()) job.failure = {Kind::out_of_memory};
    if (!job.failure) job.outputs.push_back(std::move(job.input));
  }

  std::atomic<int> filtering_{0};
  std::mutex mutex_;
  std::size_t held_bytes_ = 0;
  std::size_t holders_ = 0;
};

std::vector<int> first_numbers(std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<FakeBackend::Device> unequal_devices() { return {{2, 1}, {3, 4}, {1, 20}}; }

bool fails_the_file(Trouble trouble) { return trouble >= Trouble::open && trouble <= Trouble::write; }

TEST_CASE(
    "each file finishes exactly once, its frames keep their order, and the budget holds, under seeded delays "
    "and failures") {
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
      if (random() % 8 == 0) file.frames = static_cast<int>(2 + random() % 20);
    }
    world.run(seed % 3 == 0 ? std::vector<FakeBackend::Device>() : unequal_devices());

    for (const FakeFile& file : world.files) {
      REQUIRE(file.finished == 1);
      REQUIRE(file.failure.has_value() == fails_the_file(file.trouble));
      REQUIRE(file.written == (fails_the_file(file.trouble) ? 0 : 1));
      REQUIRE(file.appended == first_numbers(file.failure ? file.appended.size() : file.frames));
    }
    CHECK(world.peak_shared_bytes <= world.options.budget_bytes);
    CHECK(world.open == 0);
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
  CHECK(world.peak_open <= 12);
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
    CHECK(world.open == 0);
    CHECK(world.count_finished() < world.files.size());
    CHECK(world.files[20].finished == (trouble == Trouble::interrupt ? 0 : 1));
    // Whatever was written is known to be, and no other file is blamed.
    world.files.erase(world.files.begin() + 20);
    CHECK(std::ranges::all_of(
        world.files, [](const FakeFile& file) { return file.finished == file.written && !file.failure; }));
  }
}

TEST_CASE("long sequences run side by side, but only a few") {
  World world;
  world.options = {4, SIZE_MAX};
  world.files.assign(6, {.microseconds = 100, .frames = 30});
  // Each waits at its last frame until the other is there too.
  world.files[0].trouble = world.files[1].trouble = Trouble::wait_for_company;
  world.run({});
  CHECK(world.most_filtering > 1);
  CHECK(world.peak_open == 2);
  CHECK(world.count_finished() == 6);
}

TEST_CASE("a pipe that runs out of memory fails, and repeats no frame") {
  World world;
  world.options = {4, SIZE_MAX};
  world.real_memory = 150;
  world.can_start_again = false;
  world.files.assign(1, {.bytes = 100, .microseconds = 500, .frames = 40});
  world.run(unequal_devices());
  CHECK(world.files[0].attempts == 1);
  CHECK(world.files[0].failure.value_or(JobFailure()).message.starts_with("out of memory, and a pipe"));
  CHECK(world.files[0].appended == first_numbers(world.files[0].appended.size()));
}

TEST_CASE("a long sequence that runs out of memory starts again, a frame at a time") {
  World world;
  world.options = {4, SIZE_MAX};
  world.real_memory = 150;
  world.files.assign(1, {.bytes = 100, .microseconds = 500, .frames = 40});
  world.run(unequal_devices());
  CHECK(world.files[0].attempts == 2);
  CHECK_FALSE(world.files[0].failure);
  CHECK(world.files[0].appended == first_numbers(40));
}

}  // namespace
}  // namespace pipeline
