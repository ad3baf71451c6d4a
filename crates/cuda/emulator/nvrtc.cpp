// The part of NVRTC's interface that the runtime calls, on top of the `compile` script.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace {

namespace fs = std::filesystem;

enum Status { SUCCESS = 0, CREATION_FAILED = 2, COMPILATION_FAILED = 6 };

struct Program {
    fs::path folder;
    std::string log, image;
};

void write(const fs::path& path, const char* text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
}

std::string read(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

Status measure(const std::string& text, size_t* bytes) { return *bytes = text.size(), SUCCESS; }
Status copy(const std::string& text, char* to) { return text.copy(to, text.size()), SUCCESS; }

}  // namespace

extern "C" {

Status nvrtcVersion(int* major, int* minor) { return *major = 12, *minor = 4, SUCCESS; }
Status nvrtcGetNumSupportedArchs(int* count) { return *count = 1, SUCCESS; }
Status nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, SUCCESS; }

Status nvrtcCreateProgram(Program** program, const char* source, const char*, int header_count,
                          const char** headers, const char** paths) {
    std::string folder = fs::temp_directory_path() / "sworn-module-XXXXXX";
    if (!mkdtemp(folder.data())) return CREATION_FAILED;
    *program = new Program{folder};
    write((*program)->folder / "module.cu", source);
    for (int at = 0; at < header_count; ++at) write((*program)->folder / paths[at], headers[at]);
    return SUCCESS;
}

Status nvrtcCompileProgram(Program* program) {
    const std::string folder = "'" + program->folder.string() + "'";
    const std::string command = "\"$SWORN_EMULATOR/compile\" " + folder + " 2>" + folder + "/log";
    const bool compiled = system(command.c_str()) == 0;
    program->log = read(program->folder / "log");
    const std::string library = read(program->folder / "module.so");
    const size_t bytes = library.size();
    program->image = std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes) + library;
    return compiled ? SUCCESS : COMPILATION_FAILED;
}

Status nvrtcGetProgramLogSize(Program* program, size_t* bytes) {
    return measure(program->log, bytes);
}
Status nvrtcGetProgramLog(Program* program, char* to) { return copy(program->log, to); }
Status nvrtcGetCUBINSize(Program* program, size_t* bytes) { return measure(program->image, bytes); }
Status nvrtcGetCUBIN(Program* program, char* to) { return copy(program->image, to); }

Status nvrtcDestroyProgram(Program** program) {
    fs::remove_all((*program)->folder);
    delete *program;
    return SUCCESS;
}
}
