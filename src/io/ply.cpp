#include "io/ply.h"

#include <cmath>
#include <cstring>
#include <string>

#include "core/fail.h"
#include "tiepoint/model_io.h"

namespace tiepoint {

void add_ply(FileBatch& batch, const Model& model, const std::filesystem::path& path,
             bool with_normals) {
  const std::size_t count = model.points.size();
  if (model.colors.size() != count) {
    fail("cannot write {}: there are {} points, but {} colors", path.string(), count,
         model.colors.size());
  }
  batch.add(path, [&](const FileBatch::Append& append) {
    append(fmt::format(
        "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
        "property float x\nproperty float y\nproperty float z\n{}"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
        count, with_normals ? "property float nx\nproperty float ny\nproperty float nz\n" : ""));
    constexpr std::size_t kInPiece = 16384;  // So that it stays in the cache.
    const std::size_t before_color = (with_normals ? 2 : 1) * sizeof(Vec3f);
    const std::size_t each = before_color + sizeof(Color);
    std::string piece;
    for (std::size_t first = 0; first < count; first += kInPiece) {
      piece.resize(each * min(kInPiece, count - first));
      for (std::size_t at = 0, i = first; at < piece.size(); at += each, ++i) {
        const Vec3d& point = model.points[i];
        if (!std::isfinite(point[0] + point[1] + point[2])) {
          fail("cannot write {}: point {} is not finite", path.string(), i);
        }
        const Vec3f narrow = point.cast<float>();
        std::memcpy(&piece[at], &narrow, sizeof(narrow));
        std::memcpy(&piece[at + before_color], &model.colors[i], sizeof(Color));
      }
      append(piece);
    }
  });
}

void write_ply(const Model& model, const std::filesystem::path& path) {
  FileBatch batch;
  add_ply(batch, model, path);
  batch.commit();
}

}  // namespace tiepoint
