#include "capture/record_predictor.hpp"

#include <map>

#include "perfcast/json.hpp"

namespace perfcast::capturing {

RecordPredictor::RecordPredictor(const std::filesystem::path& root, WorkerOptions workers)
    : workers_(std::move(workers)) {
    // Compiling CUB alone can take as long as a kernel is given.
    workers_.timeout *= 4;
    stream_.next = [this]() -> std::optional<Job> {
        if (unsent_.empty()) return std::nullopt;
        Job job = std::move(unsent_.front());
        unsent_.pop_front();
        return job;
    };
    stream_.read = [root](const std::string& request, Launch& launch) {
        launch = parse_launch(Json::parse(request), root);
    };
    stream_.deliver = [this](const Answer& answer) {
        *awaited_.front() = answer.outcome();
        awaited_.pop_front();
    };
}

std::vector<const Outcome*> RecordPredictor::predict(std::span<const Json> records) {
    std::vector<const Outcome*> outcomes;
    // Each source is compiled once where its launches follow each other.
    std::multimap<std::string, std::pair<const std::string, Outcome>*> by_source;
    for (Json record : records) {
        for (const char* count : {"launches", "unlike_launches"}) record.erase(count);
        const auto [entry, is_new] = outcomes_.try_emplace(to_line(record));
        outcomes.push_back(&entry->second);
        Json source = record.value("source", record.value("code_path", Json("<code>")));
        if (source.is_array() && !source.empty()) source = Json(source.back());
        if (is_new) by_source.emplace(source.is_string() ? source.get<std::string>() : "<code>", &*entry);
    }
    for (const auto& [source, entry] : by_source) {
        unsent_.push_back(
            {.request = entry->first, .name = source, .affinity = std::hash<std::string>{}(source)});
        awaited_.push_back(&entry->second);
    }
    if (!run_) run_ = isolated_runner(stream_, workers_);
    run_();
    return outcomes;
}

}  // namespace perfcast::capturing
