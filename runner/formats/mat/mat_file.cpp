#include <fmt/format.h>
#include <matio.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/mat/mat_elements.h"

namespace pipeline {
namespace {

struct MatType {
  matio_classes class_type;
  matio_types data_type;
};

const std::map<NumberType, MatType>& mat_types() {
  using enum NumberType;
  static const std::map<NumberType, MatType> types{
      {uint8, {MAT_C_UINT8, MAT_T_UINT8}},     {int8, {MAT_C_INT8, MAT_T_INT8}},
      {uint16, {MAT_C_UINT16, MAT_T_UINT16}},  {int16, {MAT_C_INT16, MAT_T_INT16}},
      {uint32, {MAT_C_UINT32, MAT_T_UINT32}},  {int32, {MAT_C_INT32, MAT_T_INT32}},
      {uint64, {MAT_C_UINT64, MAT_T_UINT64}},  {int64, {MAT_C_INT64, MAT_T_INT64}},
      {float32, {MAT_C_SINGLE, MAT_T_SINGLE}}, {float64, {MAT_C_DOUBLE, MAT_T_DOUBLE}},
      {logical, {MAT_C_UINT8, MAT_T_UINT8}}};
  return types;
}

using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

Variable owned(matvar_t* variable) { return {variable, Mat_VarFree}; }
std::string name_of(const matvar_t& variable) { return variable.name != nullptr ? variable.name : ""; }

std::vector<std::uint64_t> sizes_of(const matvar_t& variable) {
  if (variable.dims == nullptr) return {};
  return {variable.dims, variable.dims + variable.rank};
}

std::optional<NumberType> type_of(const matvar_t& variable) {
  for (const auto& [type, mat] : mat_types()) {
    if (mat.class_type == variable.class_type)
      return type == NumberType::uint8 && variable.isLogical != 0 ? NumberType::logical : type;
  }
  return std::nullopt;
}

// HDF5, under version 7.3, takes one thread at a time, and matio reports to one function for the process.
class MatFile {
 public:
  explicit MatFile(const std::filesystem::path& path)
      : file_(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close) {
    if (!file_) throw IoError("not a MATLAB file, or a damaged one; from Octave, save with -v7");
  }
  // Matio's own header would hold the time.
  MatFile(const std::filesystem::path& path, mat_ft version)
      : file_(Mat_CreateVer(path.c_str(),
                            version == MAT_FT_MAT73
                                ? "MATLAB 7.3 MAT-file, Created by: pipeline, HDF5 schema 1.00 ."
                                : "MATLAB 5.0 MAT-file, Created by: pipeline",
                            version),
              Mat_Close) {
    if (!file_) throw IoError("cannot create it");
  }

  mat_ft version() const { return Mat_GetVersion(file_.get()); }

  // Without their data.
  std::vector<Variable> list() {
    std::vector<Variable> variables;
    while (Variable next = owned(Mat_VarReadNextInfo(file_.get()))) variables.push_back(std::move(next));
    return variables;
  }

  Variable read(const std::string& name) {
    complaint().clear();
    Variable variable = owned(Mat_VarRead(file_.get(), name.c_str()));
    if (variable && complaint().empty()) return variable;
    throw IoError(fmt::format("damaged MAT file: {} cannot be read{}", in_quotes(name),
                              complaint().empty() ? "" : ": " + printable(complaint())));
  }

  // Matio has no fast level of compression.
  void write(matvar_t& variable, Compression compression) {
    if (Mat_VarWrite(file_.get(), &variable,
                     compression == Compression::small ? MAT_COMPRESSION_ZLIB : MAT_COMPRESSION_NONE) != 0)
      throw IoError("matio cannot store " + in_quotes(name_of(variable)));
  }

 private:
  static std::string& complaint() {
    static std::string text;
    return text;
  }

  static std::unique_lock<std::recursive_mutex> take_turn() {
    static std::recursive_mutex mutex;
    std::unique_lock lock(mutex);
    // The message is const in later releases of matio.
    Mat_LogInitFunc("pipeline", [](int level, auto* message) {
      if (level <= MATIO_LOG_LEVEL_CRITICAL && complaint().empty())
        complaint() = split(message, '\n').front();
    });
    return lock;
  }

  std::unique_lock<std::recursive_mutex> turn_ = take_turn();
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_;
};

// Unless one is named: the only numeric variable, or the only one that is more than a vector.
const matvar_t& choose(const std::vector<Variable>& variables, const std::string& wanted) {
  std::vector<std::string> names;
  std::vector<const matvar_t*> numeric;
  for (const Variable& variable : variables) {
    if (!wanted.empty() && name_of(*variable) == wanted) return *variable;
    if (name_of(*variable).empty()) continue;
    names.push_back(printable(name_of(*variable)));
    if (type_of(*variable)) numeric.push_back(variable.get());
  }
  if (names.empty()) throw IoError("holds no variables that can be read");
  const std::string listed = join(names, ", ");
  if (!wanted.empty()) throw IoError(fmt::format("has no variable {}; it has {}", in_quotes(wanted), listed));
  if (numeric.empty())
    throw IoError(fmt::format("has no full numeric array among its variables: {}", listed));
  if (numeric.size() > 1) {
    std::erase_if(numeric, [](const matvar_t* variable) {
      return std::ranges::count_if(sizes_of(*variable), [](std::uint64_t size) { return size > 1; }) < 2;
    });
  }
  if (numeric.size() != 1)
    throw IoError(
        fmt::format("has several variables ({}); name one with input.variable or --variable", listed));
  return *numeric.front();
}

ByteView numbers_of(const matvar_t& variable) {
  return {static_cast<const std::uint8_t*>(variable.data), variable.data != nullptr ? variable.nbytes : 0};
}

class MatReader final : public ArrayReader {
 public:
  MatReader(const std::filesystem::path& path, const ArrayReadOptions& options) : path_(path) {
    check_mat_elements(InputFile(path), MatCheck::lengths);
    MatFile file(path);
    const std::vector<Variable> variables = file.list();
    const matvar_t& variable = choose(variables, options.variable);
    name_ = name_of(variable);
    if (variables.size() > 1) found.extras.insert(Extra::other_variables);
    const auto type = type_of(variable);
    if (!type) throw IoError(fmt::format("{} is not a full numeric array", in_quotes(name_)));
    if (variable.isComplex != 0) throw_complex();
    const std::vector<std::uint64_t> sizes = sizes_of(variable);
    const Axis third = is_picture_with_channels(sizes, options) ? Axis::channel : Axis::z;
    format =
        checked_format(sizes, {Axis::y, Axis::x, third}, *type, options).packed(IndexOrder::first_fastest);
    header = std::make_shared<ArrayHeader>(ArrayHeader{MatHeader{name_}});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    check_mat_elements(InputFile(path_), MatCheck::checksums);
    MatFile file(path_);
    const Variable variable = file.read(name_);
    if (numbers_of(*variable).size() != format.bytes() ||
        variable->data_type != mat_types().at(format.type).data_type)
      throw IoError(fmt::format("damaged MAT file: {} does not hold what it claims", in_quotes(name_)));
    HostBuffer numbers = pool.allocate(format.bytes());
    std::memcpy(numbers.data(), variable->data, numbers.size());
    return numbers;
  }

 private:
  std::filesystem::path path_;
  std::string name_;
};

// Objects and function handles do not survive matio.
bool can_be_copied(matvar_t* variable) {
  if (variable == nullptr) return true;
  if (variable->class_type != MAT_C_CELL && variable->class_type != MAT_C_STRUCT) {
    return type_of(*variable) || variable->class_type == MAT_C_CHAR || variable->class_type == MAT_C_SPARSE ||
           (variable->class_type == MAT_C_EMPTY && variable->nbytes == 0);
  }
  const std::span members(static_cast<matvar_t**>(variable->data),
                          numbers_of(*variable).size() / sizeof(matvar_t*));
  return std::ranges::all_of(members, can_be_copied);
}

void write_beside_others(const std::filesystem::path& path, matvar_t& result, const WriteOptions& options) {
  MatFile old(options.replaced_file);
  MatFile file(path, old.version() == MAT_FT_MAT73 ? MAT_FT_MAT73 : MAT_FT_MAT5);
  for (const Variable& listed : old.list()) {
    const std::string name = name_of(*listed);
    if (name == name_of(result)) {
      file.write(result, options.compression);
      continue;
    }
    const Variable other = name.empty() ? owned(nullptr) : old.read(name);
    if (!other || !can_be_copied(other.get()))
      throw IoError("it also holds an object or a function handle, which would be lost; name another output");
    file.write(*other, options.compression);
  }
}

}  // namespace

std::unique_ptr<ArrayReader> open_mat(const std::filesystem::path& path, const ArrayReadOptions& options) {
  return std::make_unique<MatReader>(path, options);
}

void write_mat(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  const ArrayFormat& format = outgoing.array.format;
  const WriteOptions& options = outgoing.options;
  const auto* source = outgoing.source_header<MatHeader>();
  std::string name = options.side;
  if (name.empty()) name = source != nullptr ? source->variable : "data";
  std::vector<std::size_t> sizes = format.sizes();
  if (sizes.size() == 1) sizes.insert(sizes.begin(), 1);
  const MatType type = mat_types().at(format.type);
  const Variable variable = owned(Mat_VarCreate(
      name.c_str(), type.class_type, type.data_type, static_cast<int>(sizes.size()), sizes.data(),
      outgoing.array.data, MAT_F_DONT_COPY_DATA | (format.type == NumberType::logical ? MAT_F_LOGICAL : 0)));
  if (!variable) throw std::bad_alloc();

  OutputFile(path).close();  // Unlike matio, it says why a file cannot be made.
  std::size_t variables = 1;
  if (source != nullptr && !options.replaced_file.empty()) {
    variables = MatFile(options.replaced_file).list().size();
    write_beside_others(path, *variable, options);
  } else {
    constexpr std::size_t kMostBytesOfVersion5 = INT32_MAX - 1024;
    MatFile(path, format.bytes() > kMostBytesOfVersion5 ? MAT_FT_MAT73 : MAT_FT_MAT5)
        .write(*variable, options.compression);
  }

  // Matio does not notice a failed write.
  try {
    check_mat_elements(InputFile(path), MatCheck::checksums);
    MatFile written(path);
    if (written.list().size() == variables &&
        std::ranges::equal(numbers_of(*written.read(name)), outgoing.bytes()))
      return;
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): the message below says more.
  }
  throw IoError("it does not read back as it was written; the disk may be full");
}

}  // namespace pipeline
