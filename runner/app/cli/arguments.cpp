#include <CLI/CLI.hpp>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/help.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "pipeline " PIPELINE_VERSION);
    app_.require_subcommand(0, 1);
    app_.formatter(std::make_shared<VerbatimFooter>());
    app_.footer(
        "Examples:\n"
        "  pipeline preview -s denoise -i photos\n"
        "  pipeline run -s denoise -i photos -o clean\n"
        "  pipeline run configs/denoise.yaml\n"
        "  pipeline stages nlm\n"
        "  pipeline run --help\n\n"
        "Exit status: 0 all done; 1 a file failed or a comparison did not hold; 2 bad usage or config,\n"
        "with nothing written; 128 + the signal when interrupted.");
    add_run();
    add_preview();
    add_plan();
    add_submit();
    add_check();
    add_compare();
    add_information();
  }

  std::variant<CommandLine, int> parse(int count, const char* const* arguments) {
    if (count < 2) {
      print_error_stream(app_.help());
      return kBadUsage;
    }
    if (std::string_view(arguments[1]) == "submit") {
      const auto* const end = arguments + count;
      const auto* const dashes = std::find(arguments, end, std::string_view("--"));
      if (dashes != end) line_.submit.sbatch_options.assign(dashes + 1, end);
      count = static_cast<int>(dashes - arguments);
    }
    try {
      app_.parse(count, arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(explain(error, arguments[1]));
    }
    if (line_.command == nullptr) throw UsageError("no command; see 'pipeline --help'");
    if (app_.get_subcommands().front()->get_option_no_throw("--stage") != nullptr) require_stages();
    if (line_.command == submit_command) collect_run_flags();
    return line_;
  }

  ProgramHelp describe() const {
    ProgramHelp program{PIPELINE_VERSION, app_.get_description()};
    for (const CLI::App* command : app_.get_subcommands({})) {
      const std::string footer = command->get_footer();
      CommandHelp help{command->get_name(), command->get_description(), "",
                       footer.substr(footer.find('\n') + 1)};
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_positional()) {
          const std::string name = option->get_name() + (option->get_items_expected_max() > 1 ? "..." : "");
          help.operands += option->get_required() ? " " + name : " [" + name + "]";
          continue;
        }
        const std::string value = option->get_items_expected_max() == 0 ? "" : option->get_type_name();
        help.flags.push_back({option->get_snames().empty() ? "" : option->get_snames().front(),
                              option->get_lnames().front(), value, option->get_description()});
      }
      program.commands.push_back(std::move(help));
    }
    return program;
  }

 private:
  // Some releases of CLI11 reflow the footer, which would break the examples' lines.
  class VerbatimFooter : public CLI::Formatter {
    std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
    std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
      const std::string help(trim(CLI::Formatter::make_help(app, std::move(name), mode)));
      return help + "\n\n" + app->get_footer() + "\n";
    }
  };

  std::string explain(const CLI::ParseError& error, const std::string& first_word) {
    std::vector<std::string> names;
    if (app_.get_subcommands().empty()) {
      for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
      return "unknown command " + in_quotes(first_word) + suggestion(first_word, names);
    }
    const CLI::App& command = *app_.get_subcommands().front();
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    for (const std::string& word : command.remaining()) {
      if (word.starts_with('-')) return "unknown flag " + in_quotes(word) + suggestion(word, names);
    }
    return printable(error.what()) + "; see 'pipeline " + command.get_name() + " --help'";
  }

  void require_stages() const {
    const std::string config = line_.config();
    const std::string_view extension = extension_of(config);
    const bool is_input = is_image_extension(extension) || is_video_extension(extension) ||
                          to_lower(extension).starts_with("nii") ||
                          stamp_of(config).value_or(Stamp()).is_folder();
    if (!config.empty() && is_input && !line_.overrides.stages.empty())
      throw UsageError(in_quotes(config) + " is not a config; put -i before each input");
    if (!config.empty()) return;
    if (line_.overrides.stages.empty())
      throw UsageError("a CONFIG is required, or stages as in -s denoise; to convert files, pass -s '[]'");
    if (line_.overrides.inputs.empty()) throw UsageError("there is no input; name files or a folder with -i");
  }

  CLI::App& add_command(const std::string& name, int (*function)(const CommandLine&),
                        const std::string& summary, const std::string& examples) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("Examples:\n" + examples);
    command.callback([this, function] { line_.command = function; });
    return command;
  }

  CLI::Option* add_operand(CLI::App& command, const std::string& name, const std::string& help) {
    const auto store = [this](const std::string& value) { line_.operands.push_back(value); };
    return command.add_option_function<std::string>(name, store, help)->type_name("");
  }

  // A flag that stands for a key of the config, and is checked as that key is.
  void add_setting(CLI::App& command, const std::string& flags, const std::string& value_name,
                   const std::string& section, const std::string& key, const std::string& help) {
    const std::string flag = flags.substr(flags.find("--"));
    const auto store = [this, flag, section, key](const std::string& value) {
      line_.overrides.settings.push_back({flag, section, key, value});
    };
    command.add_option_function<std::string>(flags, store, help)->type_name(value_name);
  }

  static void add_repeated(CLI::App& command, const std::string& flags, const std::string& value_name,
                           std::vector<std::string>& values, const std::string& help) {
    // Taken as they are: CLI11 would read "[a]" as a list.
    command.add_option(flags, help)
        ->type_name(value_name)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each([&values](const std::string& value) { values.push_back(value); });
  }

  void add_common_flags(CLI::App& command) {
    add_setting(command, "--threads", "N", "run", "threads", "Host threads (default: one a core)");
    add_setting(command, "--memory", "SIZE", "run", "memory", "Host memory for images in flight, such as 4G");
    add_repeated(command, "--limit", "NAME=N", line_.overrides.limits,
                 "Raise a limit: pixels, frames, config_bytes, nesting or nodes");
    command.add_flag_callback(
        "--volume", [this] { line_.overrides.settings.push_back({"--volume", "input", "volume", "true"}); },
        "Make the slices of a TIFF stack a third axis");
    add_setting(command, "--variable", "NAME", "input", "variable", "The variable to read from a .mat file");
    command.add_flag("-q,--quiet", line_.quiet, "Print only errors and warnings");
    command.add_flag("-v,--verbose", line_.verbose, "Print a line for each file");
  }

  void add_plugin_flag(CLI::App& command) {
    add_repeated(command, "--plugin", "PATH", line_.plugins, "Load a plugin's stages; may be repeated");
  }

  void add_config_flags(CLI::App& command) {
    add_repeated(command, "-i,--input", "PATH", line_.overrides.inputs,
                 "A file, folder, glob or frame sequence, or - for a Y4M pipe; may be repeated");
    add_repeated(command, "--set", "NAME=VALUE", line_.overrides.variables, "Set one of the config's vars");
    add_setting(command, "--frames", "RANGE", "input", "frames",
                "Take only these frames: 1-100, 20-, 1-100x2, 1,5,9-12");
    command.add_flag_callback(
        "-r,--recursive",
        [this] { line_.overrides.settings.push_back({"--recursive", "input", "recursive", "true"}); },
        "Also take the files in sub-folders");
    add_setting(command, "--device", "DEVICE", "run", "device", "auto, cpu, cuda, or cards as in cuda:0,1");
    add_setting(command, "--streams", "N", "run", "streams", "CUDA streams on each device");
    add_setting(command, "--device-memory", "SIZE", "run", "device_memory",
                "Memory to use on each CUDA device");
    command.add_flag("--no-fuse", line_.no_fuse, "Run each stage as a pass of its own");
    command.add_flag("--fail-fast", line_.fail_fast, "Stop at the first file that fails");
    add_plugin_flag(command);
    add_common_flags(command);
  }

  void add_config_or_stages(CLI::App& command) {
    add_operand(command, "CONFIG", "The YAML file; -s can take its place");
    add_repeated(command, "-s,--stage", "STAGE", line_.overrides.stages,
                 "A stage as in a config, after the config's own; may be repeated");
  }

  void add_batch_flags(CLI::App& command) {
    add_config_or_stages(command);
    add_setting(command, "-o,--output", "PATH", "output", "path",
                "A folder, a file, a template, or - for a Y4M pipe");
    add_setting(command, "--fps", "RATE", "output", "fps",
                "Frames a second of a video made from images: 24, 24000/1001");
    add_config_flags(command);
    command.add_flag("--force", line_.resume.force, "Redo outputs that are up to date");
    command.add_flag("--in-place", line_.resume.in_place, "Let outputs replace their inputs");
  }

  void add_shard_flags(CLI::App& command) {
    const auto store = [this](const std::string& text) {
      line_.resume.shard = parse_at({"--shard"}, [&] { return parse_shard(text); });
    };
    command.add_option_function<std::string>("--shard", store, "Do only part I of N, counted from 0")
        ->type_name("I/N");
    command
        .add_option("--expect", line_.resume.expected_digest, "Refuse to run unless plan gives this digest")
        ->type_name("DIGEST");
  }

  void add_run() {
    CLI::App& run =
        add_command("run", run_command, "Process the inputs",
                    "  pipeline run -s denoise -s 'resize: {width: 1920}' -i photos -o clean\n"
                    "  pipeline run configs/denoise.yaml\n"
                    "  pipeline run configs/denoise.yaml -i photos -o 'clean/{stem}.png'\n"
                    "  pipeline run grade.yaml -i 'shot.####.exr' --frames 1001-1100 --set stops=0.5\n"
                    "  pipeline run configs/denoise.yaml -i photos -o photos --in-place");
    add_batch_flags(run);
    add_shard_flags(run);
    run.add_flag("--watch", line_.watch, "Go on, and take each file that arrives, until interrupted");
    run.add_option("--report", line_.report, "Write each file's result and times as JSON")->type_name("FILE");
    run.add_option("--trace", line_.trace, "Write a timeline that Perfetto opens")->type_name("FILE");
  }

  void add_plan() {
    CLI::App& plan = add_command("plan", plan_command, "Validate a config and show what run would do",
                                 "  pipeline plan configs/denoise.yaml\n"
                                 "  pipeline plan configs/denoise.yaml -i photos -o clean -v");
    add_batch_flags(plan);
    add_shard_flags(plan);
  }

  static CLI::Option* add_count(CLI::App& command, const std::string& flag, int& count,
                                const std::string& help, int most = Shard::kMostShards) {
    const auto store = [flag, most, &count](const std::string& text) {
      count = parse_number<int>(text).value_or(0);
      if (count < 1 || count > most) {
        throw UsageError(
            {flag}, "write a whole number from 1 to " + std::to_string(most) + ", not " + in_quotes(text));
      }
    };
    return command.add_option_function<std::string>(flag, store, help)->type_name("N");
  }

  void add_preview() {
    CLI::App& preview =
        add_command("preview", preview_command, "Write a page that shows a few frames before and after",
                    "  pipeline preview configs/denoise.yaml -i photos\n"
                    "  pipeline preview -s denoise -i clip.mp4 --frames 100,200 --sweep strength=0.5,0.8,1");
    add_config_or_stages(preview);
    preview.add_option("-o,--output,--html", line_.html, "The page (default: preview.html)")
        ->type_name("FILE");
    preview
        .add_option("--sweep", line_.preview.sweep, "Try these values of a variable or a stage's parameter")
        ->type_name("NAME=A,B,C");
    constexpr int kMostFrames = 24;
    add_count(preview, "--count", line_.preview.frames, "How many frames to show (default: 3)", kMostFrames);
    add_config_flags(preview);
  }

  void add_submit() {
    CLI::App& submit =
        add_command("submit", submit_command, "Run as a Slurm job array; what follows -- goes to sbatch",
                    "  pipeline submit grade.yaml --jobs 8 -- --gpus=1 --cpus-per-task=16\n"
                    "  pipeline submit grade.yaml --jobs 8 --wait --report report.json");
    add_batch_flags(submit);
    for (const CLI::Option* option : submit.get_options()) {
      if (option->nonpositional()) flags_for_shards_.push_back(option);
    }
    SubmitOptions& options = line_.submit;
    add_count(submit, "--jobs", options.jobs, "How many shards to split the work into")->required();
    add_count(submit, "--max-running", options.max_running, "How many of them may run at once");
    submit.add_option("--logs", options.logs, "Where each job keeps its logs (default: pipeline-jobs)")
        ->type_name("FOLDER");
    CLI::Option* wait =
        submit.add_flag("--wait", options.wait, "Follow the job, and merge its shards' reports");
    submit.add_option("--report", line_.report, "Write the merged report as JSON")
        ->type_name("FILE")
        ->needs(wait);
    submit.add_flag("--dry-run", options.dry_run,
                    "Print the sbatch command and its script, and submit nothing");
  }

  // With "=", so that no value is taken for a flag.
  void collect_run_flags() {
    for (const CLI::Option* option : flags_for_shards_) {
      for (const std::string& value : option->results())
        line_.submit.run_flags.push_back("--" + option->get_lnames().front() + "=" + value);
    }
  }

  void add_comparison_flags(CLI::App& command) {
    add_setting(command, "--max-error", "LEVEL", "check", "max_error",
                "The largest difference in a sample, such as 2/255");
    add_setting(command, "--max-fraction", "SHARE", "check", "max_fraction",
                "The share of pixels that may pass it, such as 0.1%");
    add_setting(command, "--min-psnr", "DB", "check", "min_psnr", "The lowest PSNR");
    add_setting(command, "--min-ssim", "N", "check", "min_ssim", "The lowest SSIM");
    add_setting(command, "--range", "PEAK", "check", "range",
                "The peak for errors, PSNR and SSIM, such as 4095");
    command.add_flag("--json", line_.json, "Print JSON");
    command.add_option("--junit", line_.junit, "Write JUnit XML")->type_name("FILE");
    command.add_option("--html", line_.html, "Write a page that shows the differences")->type_name("FILE");
  }

  void add_check() {
    CLI::App& check = add_command("check", check_command, "Run configs and compare with their golden images",
                                  "  pipeline check configs/*.yaml --junit results.xml --html results.html\n"
                                  "  pipeline check configs/denoise.yaml --update\n"
                                  "  pipeline check configs/denoise.yaml --device cuda --against cpu");
    check.add_option("CONFIG", line_.operands, "The YAML files")->required()->type_name("");
    CLI::Option* update = check.add_flag("--update", line_.update, "Write the goldens, and say what changed");
    check.add_option("--against", line_.against, "Compare with this device's results in place of goldens")
        ->type_name("DEVICE")
        ->excludes(update);
    add_setting(check, "--golden", "FOLDER", "check", "golden", "The folder of golden images");
    add_comparison_flags(check);
    add_config_flags(check);
  }

  void add_compare() {
    CLI::App& compare =
        add_command("compare", compare_command, "Compare two images, or two folders of images",
                    "  pipeline compare before.png after.png\n"
                    "  pipeline compare before after --min-psnr 45 --html differences.html");
    add_operand(compare, "A", "The expected image or folder")->required();
    add_operand(compare, "B", "The one to judge")->required();
    add_comparison_flags(compare);
    add_common_flags(compare);
  }

  void add_information() {
    CLI::App& stages = add_command("stages", stages_command, "List the stages, or describe one",
                                   "  pipeline stages\n  pipeline stages gaussian");
    add_operand(stages, "NAME", "A stage");
    stages.add_flag("--json", line_.json, "Print JSON");
    add_plugin_flag(stages);
    add_plugin_flag(add_command("schema", schema_command, "Print the config's JSON Schema, for editors",
                                "  pipeline schema > pipeline.schema.json"));
    add_command("devices", devices_command, "List the usable devices, or say why CUDA is not usable",
                "  pipeline devices");
    add_operand(add_command("completion", completion_command, "Print the completion script for a shell",
                            "  source <(pipeline completion bash)"),
                "SHELL", "bash or zsh")
        ->required();
    add_command("manual", manual_command, "Print the man page", "  pipeline manual | man -l -");
  }

  CLI::App app_{
      "Pushes frames, videos and volumes through a YAML chain of filters, on CUDA devices or the CPU.",
      "pipeline"};
  CommandLine line_;
  std::vector<const CLI::Option*> flags_for_shards_;
};

}  // namespace

ProgramHelp describe_program() { return Parser().describe(); }

std::variant<CommandLine, int> parse_arguments(int count, const char* const* arguments) {
  return Parser().parse(count, arguments);
}

}  // namespace pipeline
