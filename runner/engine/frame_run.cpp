#include "runner/engine/frame_run.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "runner/chain/failure.h"
#include "runner/frame/buffers.h"
#include "runner/frame/partner.h"
#include "runner/frame/picture_copy.h"

namespace pipeline {

FrameRun::FrameRun(const Engine& engine, FrameWindow window, std::unique_ptr<FrameSink> sink)
    : engine_(engine),
      own_chain_(std::move(window.chain)),
      sink_(std::move(sink)),
      format_(window.frame->description().format) {
  for (OutputForm& form : sink_->forms()) {
    requests_.push_back(std::move(form.image));
    encodings_.push_back(form.encoding);
  }
  members_.push_back({0, std::move(window.frame)});
  for (FrameWindow::Neighbour& neighbour : window.neighbours) {
    if (std::abs(neighbour.offset) <= chain().reach())
      members_.push_back({neighbour.offset, std::move(neighbour.frame)});
  }
  std::ranges::sort(members_, {}, &Member::offset);
  is_cut_ = members_.size() > 1;
  if (is_cut_) {
    plan_segments();
  } else {
    plans_.push_back(
        chain().plan_uncut(own().frame->description(), requests_, own().frame->source().image_key()));
  }
}

const FrameRun::Member& FrameRun::own() const { return *std::ranges::find(members_, 0, &Member::offset); }

std::vector<Neighbour> FrameRun::neighbours_of(const Member& member, std::size_t segment) const {
  std::vector<Neighbour> neighbours;
  for (const Member& other : members_) {
    const int offset = other.offset - member.offset;
    if (offset != 0 && std::abs(offset) <= chain().segments()[segment].reach) neighbours.push_back({offset});
  }
  return neighbours;
}

FrameDescription FrameRun::planned(const ImageName& name) const {
  if (name.after_stages == 0) return own().frame->description();
  const auto [segment, index] = chain().place_of(name);
  return plans_[segment].descriptions[index];
}

// Each frame has its own partners and its own name.
FrameDescription FrameRun::planned_input(const Member& member, std::size_t segment) const {
  const FrameDescription& frame = member.frame->description();
  if (segment == 0) return frame;
  FrameDescription input = plans_[segment - 1].descriptions.back();
  input.partners = frame.partners;
  input.file_name = frame.file_name;
  input.number = frame.number;
  return input;
}

std::shared_ptr<FrameBuffer> FrameRun::image_of(const Member& member, const ImageName& name) const {
  if (name.after_stages == 0) return member.samples;
  const auto [segment, index] = chain().place_of(name);
  return member.frame->result({slot_.backend, segment}).kept[index];
}

// As they will be if every neighbour turns out to be usable.
void FrameRun::plan_segments() {
  for (std::size_t segment = 0; segment < chain().segments().size(); ++segment) {
    PlanOptions options{.neighbours = neighbours_of(own(), segment)};
    for (const auto& [name, image] : chain().earlier_images(segment, requests_))
      options.earlier_images.push_back({planned(image), name});
    plans_.push_back(
        chain().plan_segment(segment, planned_input(own(), segment), requests_, std::move(options)));
  }
}

MemoryNeed FrameRun::memory() const {
  if (requests_.empty()) return sink_->memory({});
  FrameBytes bytes{format_.bytes() * members_.size(), format_.bytes()};
  for (const auto& [name, partner] : own().frame->description().partners)
    bytes.images += partner->description().format.bytes();
  for (const Plan& plan : plans_) {
    if (plan.is_identity()) continue;
    // The window's other frames hold their cached images too.
    bytes.images += plan.output_bytes() * (&plan == &plans_.back() ? 1 : members_.size());
    for (const int image : plan.outputs)
      bytes.largest_image = std::max(bytes.largest_image, plan.images[image].bytes());
    for (const Backend* each : engine_.backends)
      bytes.working = std::max(bytes.working, each->working_bytes(plan));
  }
  return sink_->memory(bytes);
}

void FrameRun::read(bool may_relieve_backend) {
  const ScopedSpan span(record_.spans, Phase::read);
  std::vector<Encoding> accepted = backend().input_encodings();
  if (may_relieve_backend && engine_.backends.size() == 1 && backend().is_behind())
    std::erase_if(accepted, is_shared_with_host);
  if (plans_.front().is_identity()) accepted = sink_->accepted();
  for (const Backend* other : std::span(engine_.backends).subspan(1)) {
    if (plans_.front().is_identity() || other->input_encodings() != accepted) accepted.clear();
  }
  read_member(*std::ranges::find(members_, 0, &Member::offset), accepted, record_.findings.warnings);
  for (Member& member : members_) {
    if (member.offset != 0 && !read_neighbour(member, accepted)) member.frame.reset();
  }
  std::erase_if(members_, [](const Member& member) { return !member.frame; });
}

void FrameRun::read_member(Member& member, std::span<const Encoding> accepted, Warnings& warnings) {
  member.samples = member.frame->samples(accepted, warnings);
  member.partners.clear();
  for (const auto& [name, partner] : member.frame->description().partners)
    member.partners.push_back(partner->samples(warnings));
}

// A neighbour that cannot be used is left out, as if it were missing. Its own run reports what is wrong with
// it.
bool FrameRun::read_neighbour(Member& member, std::span<const Encoding> accepted) {
  std::string reason;
  try {
    Warnings its_own;
    read_member(member, accepted, its_own);
    const ImageFormat& format = member.frame->description().format;
    if (format == format_) return true;
    reason = "is " + describe(format);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    reason = "cannot be read";
  }
  record_.findings.warn("filtered without its neighbour " + member.frame->source().name() + ", which " +
                        reason);
  return false;
}

FrameRun::Step FrameRun::next_step() {
  if (!is_cut_) return next_uncut_step();
  const std::vector<Chain::Segment>& segments = chain().segments();
  for (; slot_.segment + 1 < segments.size(); ++slot_.segment) {
    awaited_.reset();
    for (const Member& member : members_) {
      if (std::abs(member.offset) > segments[slot_.segment].later_reach) continue;
      const CachedFrame::Claim claim = member.frame->claim(slot_);
      if (claim == CachedFrame::Claim::taken) awaited_ = member.frame;
      if (claim != CachedFrame::Claim::granted) continue;
      claimed_ = member.frame.get();
      set_up_job(member);
      return Step::run_job;
    }
    if (awaited_) return Step::wait;
  }
  set_up_job(own());
  return Step::run_job;
}

// No other frame reads this one, so the last backend may have the samples themselves.
Picture FrameRun::take_samples() const {
  Picture& samples = own().samples->picture;
  return slot_.backend + 1 == engine_.backends.size() ? std::move(samples) : copy_of(samples, engine_.pool);
}

FrameRun::Step FrameRun::next_uncut_step() {
  const Plan& plan = plans_.front();
  if (!plan.is_identity()) {
    job_ = {.plan = plan, .input = take_samples(), .frames = own().partners, .encode_requests = encodings_};
    return Step::run_job;
  }
  while (!has_all_outputs()) {
    Outputs outputs;
    if (!requests_.empty()) outputs.push_back(take_samples());
    take_outputs(std::move(outputs));
  }
  return Step::write;
}

std::shared_ptr<FrameBuffer> FrameRun::input_of(const Member& member) const {
  return slot_.segment == 0 ? member.samples
                            : member.frame->result({slot_.backend, slot_.segment - 1}).kept.back();
}

void FrameRun::set_up_job(const Member& member) {
  job_ = {.frames = {input_of(member)}};
  PlanOptions options{.image_key = member.frame->source().image_key(),
                      .neighbours = neighbours_of(member, slot_.segment)};
  for (const Neighbour& neighbour : options.neighbours)
    job_.frames.push_back(
        input_of(*std::ranges::find(members_, member.offset + neighbour.offset, &Member::offset)));

  if (claimed_ != nullptr) {
    job_.encode_requests.assign(chain().segments()[slot_.segment].kept.size(), {.may_stay_on_device = true});
  } else {
    job_.encode_requests = encodings_;
  }
  for (const auto& [name, image] : chain().earlier_images(slot_.segment, requests_)) {
    job_.frames.push_back(image_of(member, image));
    options.earlier_images.push_back({planned(image), name});
  }
  job_.frames.insert(job_.frames.end(), member.partners.begin(), member.partners.end());
  job_.plan = chain().plan_segment(slot_.segment, planned_input(member, slot_.segment), requests_,
                                   std::move(options));
}

void FrameRun::run_on_this_thread(void (*run_job)(Backend&, Job&)) {
  read();
  while (next_step() == Step::run_job) {
    run_job(backend(), job_);
    if (job_.failure) throw JobError(job_.failure->kind, job_.failure->message);
    if (collect()) break;
  }
  write();
  release();
}

bool FrameRun::collect() {
  Job job = std::exchange(job_, {});
  record_.spans.insert(record_.spans.end(), job.spans.begin(), job.spans.end());
  if (claimed_ != nullptr) {
    CachedFrame::SegmentResult result;
    result.findings.add(job);
    for (Picture& picture : job.outputs)
      result.kept.emplace_back(std::make_shared<FrameBuffer>())->picture = std::move(picture);
    std::exchange(claimed_, nullptr)->settle(slot_, std::move(result));
    return false;
  }
  if (slot_.backend == 0) {
    for (std::size_t segment = 0; segment < slot_.segment; ++segment)
      record_.findings.add(own().frame->result({0, segment}).findings);
    record_.findings.add(job);
    record_.device = job.device;
  }
  take_outputs(std::move(job.outputs));
  return has_all_outputs();
}

void FrameRun::take_outputs(Outputs outputs) {
  outputs_.push_back(std::move(outputs));
  slot_ = {.backend = slot_.backend + 1};
}

void FrameRun::when_unblocked(std::function<void()> resume) const {
  // Held here, since this run may go on and end before the call returns.
  const std::shared_ptr<CachedFrame> awaited = awaited_;
  awaited->when_settled(slot_, std::move(resume));
}

void FrameRun::write() {
  const ScopedSpan span(record_.spans, Phase::write);
  sink_->write(std::move(outputs_), record_.findings.warnings);
}

void FrameRun::release() {
  if (claimed_ != nullptr) std::exchange(claimed_, nullptr)->settle(slot_, std::nullopt);
  job_ = {};
  outputs_.clear();
  awaited_.reset();
  members_.clear();
}

void FrameRun::append() {
  if (!sink_->needs_order()) return;
  const ScopedSpan span(record_.spans, Phase::write);
  sink_->append(record_.findings.warnings);
}

}  // namespace pipeline
