// pipeline._native: the C++ library as it is. The package's Python files make it pleasant.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "pipeline/pipeline.h"
#include "python/text_caster.h"

namespace nb = nanobind;

namespace pipeline::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Sizes = std::vector<std::int64_t>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

struct NamedType {
  const char* name;
  Code code;
  std::uint8_t bits;

  nb::dlpack::dtype dlpack() const { return {static_cast<std::uint8_t>(code), bits, 1}; }
};

// In the order of SampleType.
constexpr std::array<NamedType, 9> kTypes{{{"uint8", Code::UInt, 8},
                                           {"int8", Code::Int, 8},
                                           {"uint16", Code::UInt, 16},
                                           {"int16", Code::Int, 16},
                                           {"uint32", Code::UInt, 32},
                                           {"int32", Code::Int, 32},
                                           {"float16", Code::Float, 16},
                                           {"float32", Code::Float, 32},
                                           {"float64", Code::Float, 64}}};

const NamedType& named(SampleType type) { return kTypes.at(static_cast<std::size_t>(type)); }

SampleType type_named(const std::string& name) {
  const auto* const found = std::ranges::find(kTypes, name, &NamedType::name);
  if (found == kTypes.end()) throw Error(Error::Kind::usage, "there is no sample type " + name);
  return static_cast<SampleType>(found - kTypes.begin());
}

// Python sees to the addresses: it keeps each array alive during the call.
void* address(std::uintptr_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

// Address, shape, strides, the type's name (empty if the library lacks it), and what keeps the memory alive.
nb::tuple describe_dlpack(const nb::ndarray<nb::ro>& array) {
  const auto* const type = std::ranges::find(kTypes, array.dtype(), &NamedType::dlpack);
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                        Sizes(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        Sizes(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                        type == kTypes.end() ? "" : type->name, nb::cast(array, nb::rv_policy::reference));
}

nb::object as_dlpack(const OutputArray& array) {
  using Owner = std::shared_ptr<void>;
  const ArrayLayout& layout = array.layout;
  const std::vector<std::size_t> shape(layout.shape.begin(), layout.shape.end());
  const nb::capsule owner(new Owner(array.owner),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const int device_type = layout.cuda_device ? nb::device::cuda::value : nb::device::cpu::value;
  return nb::cast(nb::ndarray<nb::array_api>(array.data, shape.size(), shape.data(), owner,
                                             layout.strides.data(), named(layout.type).dlpack(), device_type,
                                             layout.cuda_device.value_or(0)));
}

// Lets Python run its signal handlers, so that Ctrl-C ends the work.
RunControl control_for(nb::handle progress) {
  return {.on_progress = [progress](const RunProgress& state) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(state.finished, state.total);
  }};
}

// Returns the warnings and, without `allocate`, the side outputs and then the image as DLPack arrays.
nb::tuple run(const Pipeline& chain, const InputArray& input, std::map<std::string, InputArray> images,
              bool wants_image, std::vector<std::string> side_outputs, const std::optional<std::string>& type,
              std::uintptr_t stream, nb::handle allocate) {
  ArrayOptions options{.wants_image = wants_image,
                       .side_outputs = std::move(side_outputs),
                       .type = type ? std::optional(type_named(*type)) : std::nullopt,
                       .images = std::move(images),
                       .stream = address(stream),
                       .waits_for_device = allocate.is_none()};
  if (!allocate.is_none()) {
    options.allocate = [allocate](const ArrayLayout& layout) {
      const nb::gil_scoped_acquire gil;
      return address(nb::cast<std::uintptr_t>(allocate(layout.shape, named(layout.type).name)));
    };
  }
  const RunControl control = control_for(nb::handle(Py_None));
  const ArrayResult result = [&] {
    const nb::gil_scoped_release release;
    return chain.run_array(input, options, control);
  }();
  nb::list arrays;
  if (allocate.is_none()) {
    for (const std::string& name : options.side_outputs)
      arrays.append(as_dlpack(result.side_outputs.at(name)));
    if (wants_image) arrays.append(as_dlpack(result.image));
  }
  return nb::make_tuple(result.warnings, arrays);
}

// Returns the fields of each file, the missing frames and the notes.
nb::tuple run_files(const Pipeline& chain, const BatchOptions& options, nb::handle progress) {
  const RunControl control = control_for(progress);
  const BatchReport report = [&] {
    const nb::gil_scoped_release release;
    return chain.run_files(options, control);
  }();
  constexpr std::array kStatuses{"left", "done", "up_to_date", "failed"};
  nb::list files;
  for (const FileReport& file : report.files) {
    files.append(nb::make_tuple(file.input, file.outputs, kStatuses.at(static_cast<std::size_t>(file.status)),
                                file.error, file.warnings));
  }
  return nb::make_tuple(files, report.missing, report.notes);
}

Pipeline from_stage(const std::string& name,
                    const std::vector<std::pair<std::string, Argument::Content>>& values,
                    const LoadOptions& options, const NamedImages& images) {
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (const auto& [key, value] : values) arguments.emplace_back(key, value);
  return Pipeline::from_stage(name, arguments, options, images);
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    constexpr std::array kClasses{"UsageError", "Error", "OutOfMemoryError", "DeviceError", "Error"};
    const nb::object type =
        nb::module_::import_("pipeline._errors").attr(kClasses.at(static_cast<std::size_t>(error.kind())));
    PyErr_SetObject(type.ptr(), nb::cast(std::string(error.what())).ptr());
  }
}

void bind_structs(nb::module_& module) {
  nb::class_<InputArray>(module, "InputArray")
      .def("__init__", [](InputArray* self, std::uintptr_t data, std::string axes, Sizes shape, Sizes strides,
                          const std::string& type, bool has_own_units, int alpha, int cuda_device) {
        new (self) InputArray{
            {std::move(axes), std::move(shape), std::move(strides), type_named(type),
             has_own_units ? SampleScale::own_units : SampleScale::picture, static_cast<AlphaChannel>(alpha),
             cuda_device < 0 ? std::nullopt : std::optional(cuda_device)},
            address(data)};
      });
  using Texts = std::map<std::string, std::string>;
  using Paths = std::vector<std::string>;
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<std::string, int, std::size_t, Texts, Texts, Paths>());
  nb::class_<BatchOptions>(module, "BatchOptions")
      .def(nb::init<Paths, std::string, std::string, bool, bool, bool, bool, int, int>());
}

void bind_pipeline(nb::module_& module) {
  using Loader = Pipeline (*)(const std::string&, const LoadOptions&, const NamedImages&);
  nb::class_<Pipeline>(module, "Pipeline")
      .def_static("from_file", static_cast<Loader>(&Pipeline::from_file), WithoutGil())
      .def_static("from_text", static_cast<Loader>(&Pipeline::from_text), WithoutGil())
      .def_static("from_stage", &from_stage, WithoutGil())
      .def("device", &Pipeline::device)
      .def("files_have_changed", &Pipeline::files_have_changed)
      .def("side_outputs", &Pipeline::side_outputs)
      .def("only_observes", &Pipeline::only_observes)
      .def("run", &run, nb::arg("input"), nb::arg("images"), nb::arg("wants_image"), nb::arg("side_outputs"),
           nb::arg("type").none(), nb::arg("stream"), nb::arg("allocate").none())
      .def("run_files", &run_files, nb::arg("options"), nb::arg("progress").none());
}

}  // namespace
}  // namespace pipeline::python

NB_MODULE(_native, module) {
  using namespace pipeline::python;
  nb::set_leak_warnings(false);  // A daemon thread may still hold a pipeline at exit.
  nb::register_exception_translator(translate_error);
  module.def("version", &pipeline::version);
  module.def("describe_dlpack", &describe_dlpack);
  bind_structs(module);
  bind_pipeline(module);
}
