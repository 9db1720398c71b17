#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include "io/bytes.h"
#include "io/image_name.h"
#include "io/model_check.h"
#include "io/model_files.h"
#include "io/model_ids.h"
#include "io/text_reader.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

/// Bytes that are written straight into their room, by a thread that has a cache line to itself.
class alignas(64) Sink {
 public:
  /// Empties it. The bytes are valid until more are put.
  std::string_view drain() { return {bytes_.data(), std::exchange(size_, 0)}; }

 protected:
  /// For at least so many bytes more.
  char* room(std::size_t count) {
    if (size_ + count > bytes_.size()) [[unlikely]]
      bytes_.resize(2 * (size_ + count));
    return &bytes_[size_];
  }

  /// Counts so many bytes of the room as written.
  void advance(std::size_t count) { size_ += count; }

  void append(const void* bytes, std::size_t count) {
    std::memcpy(room(count), bytes, count);
    advance(count);
  }

  void drop_last_if(char byte) {
    if (size_ > 0 && bytes_[size_ - 1] == byte) --size_;
  }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

// The two forms behind one interface, so that each record's layout is written down once.

struct BinarySink : Sink {
  static constexpr ModelFormat kFormat = ModelFormat::kBinary;

  void open_file(std::string_view /*legend*/, std::uint64_t records) { put(records); }
  template <Arithmetic... T>
  void put(T... values) {
    constexpr std::size_t kBytes = (sizeof(T) + ...);
    char* to = room(kBytes);
    advance(kBytes);
    ((std::memcpy(to, &values, sizeof(T)), to += sizeof(T)), ...);
  }
  void put_model(CameraModel model) { put(static_cast<std::int32_t>(model)); }
  void put_camera_sensor(std::uint32_t id) { put(std::int32_t{0}, id); }
  void put_name(const std::string& name) { append(name.c_str(), name.size() + 1); }
  void put_error(float error) { put(double{error}); }
  void open_list(std::uint64_t items) { put(items); }
  void end_line() {}
};

struct TextSink : Sink {
  static constexpr ModelFormat kFormat = ModelFormat::kText;

  void open_file(std::string_view legend, std::uint64_t /*records*/) {
    put_word(legend);
    end_line();
  }
  template <Arithmetic... T>
  void put(T... values) {
    (put_number(values), ...);
  }
  void put_model(CameraModel model) { put_word(name_of(model)); }
  void put_camera_sensor(std::uint32_t id) {
    put_word("CAMERA");
    put(id);
  }
  void put_name(const std::string& name) {
    if (name.find_first_of("\r\n") != std::string::npos ||
        name_before_comment(trimmed(name)) != name || !reads_as_name(name)) {
      fail("a text model cannot hold the name '{}': rename the image, or write binary", name);
    }
    put_word(name);
  }
  void put_error(float error) { put(std::isfinite(error) ? error : -1); }
  void open_list(std::uint64_t /*items*/) {}
  void end_line() {
    drop_last_if(' ');
    append("\n", 1);
  }

 private:
  void put_word(std::string_view word) {
    append(word.data(), word.size());
    append(" ", 1);
  }

  /// With the fewest digits that give the same number back.
  template <class T>
  void put_number(T value) {
    constexpr std::size_t kLongest = 32;
    char* first = room(kLongest);
    char* end = std::to_chars(first, first + kLongest - 1, value).ptr;
    *end = ' ';
    advance(end + 1 - first);
  }
};

template <class Out>
class ModelWriter {
 public:
  ModelWriter(const Model& model, FileBatch& batch, const fs::path& folder)
      : model_(model), ids_(model), batch_(batch), folder_(folder) {}

  /// Side by side, so that one file's wait for the disk hides another's.
  void add_all() const {
    static constexpr std::array kParts{&ModelWriter::add_images, &ModelWriter::add_cameras,
                                       &ModelWriter::add_points, &ModelWriter::add_rigs,
                                       &ModelWriter::add_frames};
    parallel_for(kParts.size(), [&](std::size_t i) { (this->*kParts[i])(); });
  }

 private:
  /// Records go by rising id, which some readers count on. `put_record(out, index)` makes one,
  /// of about `bytes_each`.
  template <class Id, class PutRecord>
  void add_file(std::string_view part, std::string_view legend, const std::vector<Id>& ids,
                std::size_t bytes_each, const PutRecord& put_record) const {
    std::vector<std::size_t> order(ids.size());
    std::ranges::iota(order, 0);
    if (!std::ranges::is_sorted(ids)) {
      std::ranges::sort(order, {}, [&](std::size_t i) { return ids[i]; });
    }
    // Each thread fills one small piece again and again: fresh memory would cost more than the
    // rest.
    constexpr std::size_t kPieceBytes = std::size_t{1} << 19U;
    const std::size_t in_piece = divide_up(kPieceBytes, bytes_each);
    std::vector<Out> pieces(min<std::size_t>(thread_count(), 1 + ids.size() / in_piece));
    const auto make = [&](const FileBatch::Append& append) {
      pieces[0].open_file(legend, ids.size());
      append(pieces[0].drain());
      for (std::size_t done = 0; done < ids.size(); done += pieces.size() * in_piece) {
        parallel_for(pieces.size(), [&](std::size_t piece) {
          const std::size_t first = done + piece * in_piece;
          for (std::size_t i = first; i < min(first + in_piece, ids.size()); ++i) {
            put_record(pieces[piece], order[i]);
            pieces[piece].end_line();
          }
        });
        for (Out& piece : pieces) append(piece.drain());
      }
    };
    batch_.add(model_file(folder_, part, Out::kFormat), make, FileBatch::Bond::kJoined);
  }

  static void put_pose(Out& out, const Pose& pose) {
    const auto& [w, v] = pose.rotation;
    out.put(w, v[0], v[1], v[2], pose.translation[0], pose.translation[1], pose.translation[2]);
  }

  void add_cameras() const {
    add_file("cameras", "# CAMERA_ID MODEL WIDTH HEIGHT PARAMS[]", ids_.cameras, 128,
             [&](Out& out, std::size_t i) {
               const Camera& camera = model_.cameras[i];
               out.put(ids_.cameras[i]);
               out.put_model(camera.model);
               out.put(std::int64_t{camera.width}, std::int64_t{camera.height});
               for (int k = 0; k < parameter_count(camera.model); ++k)
                 out.put(camera.parameters[k]);
             });
  }

  static Vec2d best_keypoint(const PosedImage& image, std::size_t i) {
    const Vec2f rounded = image.keypoints[i];
    if (i < image.exact_keypoints.size()) {
      const Vec2d exact = image.exact_keypoints[i];
      const Vec2f again = exact.cast<float>();
      if (again[0] == rounded[0] && again[1] == rounded[1]) return exact;
    }
    return rounded.cast<double>();
  }

  void add_images() const {
    // By index, in half the memory that ids would take.
    if (model_.points.size() > kNoId) fail("a model's files take fewer than 2^32 points");
    std::vector<std::vector<std::uint32_t>> point_at(model_.images.size());
    parallel_for(point_at.size(), [&](std::size_t i) {
      point_at[i].assign(model_.images[i].keypoints.size(), kNoId);
    });
    const auto mark_track = [&](std::size_t point) {
      for (const auto [image, keypoint] : model_.track(point)) {
        point_at[image][keypoint] = static_cast<std::uint32_t>(point);
      }
    };
    parallel_for(model_.points.size(), mark_track, 4096);
    std::size_t keypoints = 0;
    for (const auto& each : point_at) keypoints += each.size();
    add_file("images",
             "# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME\n# POINTS2D[] as (X Y POINT3D_ID)",
             ids_.images, 128 + 24 * keypoints / (point_at.size() + 1),
             [&](Out& out, std::size_t i) {
               const PosedImage& image = model_.images[i];
               out.put(ids_.images[i]);
               put_pose(out, image.cam_from_world);
               out.put(ids_.cameras[image.camera]);
               out.put_name(image.name);
               out.end_line();
               out.open_list(image.keypoints.size());
               for (std::size_t k = 0; k < image.keypoints.size(); ++k) {
                 const Vec2d pixel = best_keypoint(image, k);
                 const std::uint32_t point = point_at[i][k];
                 // Signed, because text has -1 for none, and binary all ones.
                 out.put(pixel[0], pixel[1],
                         point == kNoId ? -1 : static_cast<std::int64_t>(ids_.points[point]));
               }
             });
  }

  void add_points() const {
    add_file("points3D", "# POINT3D_ID X Y Z R G B ERROR TRACK[] as (IMAGE_ID POINT2D_IDX)",
             ids_.points, 59 + 8 * model_.observations.size() / (model_.points.size() + 1),
             [&](Out& out, std::size_t i) {
               const Vec3d& point = model_.points[i];
               const auto [red, green, blue] = model_.colors[i];
               out.put(ids_.points[i], point[0], point[1], point[2], red, green, blue);
               out.put_error(model_.errors[i]);
               out.open_list(model_.track(i).size());
               for (const auto [image, keypoint] : model_.track(i)) {
                 out.put(ids_.images[image], keypoint);
               }
             });
  }

  void add_rigs() const {
    add_file("rigs", "# RIG_ID NUM_SENSORS REF_SENSOR_TYPE REF_SENSOR_ID", ids_.rigs, 32,
             [&](Out& out, std::size_t i) {
               out.put(ids_.rigs[i], std::uint32_t{1});
               out.put_camera_sensor(ids_.cameras[i]);
             });
  }

  void add_frames() const {
    add_file("frames",
             "# FRAME_ID RIG_ID QW QX QY QZ TX TY TZ NUM_DATA_IDS SENSOR_TYPE SENSOR_ID DATA_ID",
             ids_.frames, 128, [&](Out& out, std::size_t i) {
               const PosedImage& image = model_.images[i];
               out.put(ids_.frames[i], ids_.rigs[image.camera]);
               put_pose(out, image.cam_from_world);
               out.put(std::uint32_t{1});
               out.put_camera_sensor(ids_.cameras[image.camera]);
               out.put(std::uint64_t{ids_.images[i]});
             });
  }

  const Model& model_;
  ModelIds ids_;
  FileBatch& batch_;
  const fs::path& folder_;
};

}  // namespace

void add_model(FileBatch& batch, const Model& model, const fs::path& folder, ModelFormat format) {
  check_model(model, "cannot write the model to " + folder.string());
  refuse_to_replace_rigs(folder, format);
  if (format == ModelFormat::kBinary) {
    ModelWriter<BinarySink>(model, batch, folder).add_all();
  } else {
    ModelWriter<TextSink>(model, batch, folder).add_all();
  }
}

void write_model(const Model& model, const fs::path& folder, ModelFormat format) {
  FileBatch batch;
  add_model(batch, model, folder, format);
  batch.commit();
}

void check_model_folder(const fs::path& folder, ModelFormat format) {
  refuse_to_replace_rigs(folder, format);
  FileBatch().add(model_file(folder, "cameras", format), "");  // Without a commit, it is undone.
}

}  // namespace tiepoint
