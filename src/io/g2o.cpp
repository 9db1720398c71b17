#include "io/g2o.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "core/limits.h"

namespace tiepoint {
namespace {

constexpr std::string_view kPlanarVertex = "VERTEX_SE2";
constexpr std::string_view kPlanarEdge = "EDGE_SE2";
constexpr std::string_view kSpatialVertex = "VERTEX_SE3:QUAT";
constexpr std::string_view kSpatialEdge = "EDGE_SE3:QUAT";

/// A vertex's id, and the line on which it stands.
struct Mention {
  std::int64_t id;
  std::size_t line;
};

struct Vertex : Mention {
  Pose pose;
};

class G2oReader {
 public:
  explicit G2oReader(TextReader& text) : text_(text) {}

  G2oFile read() && {
    while (text_.find_field()) read_record();
    file_.graph.has_start = !vertices_.empty();
    if (vertices_.empty()) {
      for (const Mention& end : edge_ends_) vertices_.push_back({end, {}});
    }
    if (vertices_.empty()) text_.refuse("the file holds no vertex and no edge");
    number_nodes();
    for (std::size_t i = 0; i < file_.graph.edges.size(); ++i) {
      file_.graph.edges[i].a = node_of(edge_ends_[2 * i]);
      file_.graph.edges[i].b = node_of(edge_ends_[2 * i + 1]);
    }
    file_.graph.is_fixed.resize(file_.ids.size());
    for (const Mention& fixed : fixed_) file_.graph.is_fixed[node_of(fixed)] = true;
    return std::move(file_);
  }

 private:
  void read_record() {
    text_.count_record(kMaxG2oRecords, "vertices and edges");
    const std::string_view line = text_.rest_of_line();
    const std::string_view tag = text_.take_word("a record");
    if (tag == kPlanarVertex || tag == kSpatialVertex) {
      settle_dimension(tag == kPlanarVertex);
      vertices_.push_back({take_id(), take_pose()});
      text_.end_line();
      return;
    }
    if (tag == kPlanarEdge || tag == kSpatialEdge) {
      settle_dimension(tag == kPlanarEdge);
      edge_ends_.push_back(take_id());
      edge_ends_.push_back(take_id());
      file_.graph.edges.push_back({.a_from_b = take_pose(), .information = take_information()});
      text_.end_line();
    } else if (tag == "FIX") {
      fixed_.push_back(take_id());
      while (text_.has_field()) {
        if (fixed_.size() >= kMaxG2oRecords) text_.refuse("more vertices are fixed than can exist");
        fixed_.push_back(take_id());
      }
    } else {
      text_.refuse(fmt::format("the record {} is not supported: only {}, {}, {}, {} and FIX are",
                               TextReader::quoted(tag), kPlanarVertex, kPlanarEdge, kSpatialVertex,
                               kSpatialEdge));
    }
    file_.constraints.append(line) += '\n';
  }

  void settle_dimension(bool is_planar) {
    if (is_planar != file_.graph.is_planar && !(vertices_.empty() && edge_ends_.empty())) {
      text_.refuse("2D and 3D records are mixed; put them in separate files");
    }
    file_.graph.is_planar = is_planar;
  }

  Mention take_id() { return {text_.take_integer("a vertex's id"), text_.line()}; }

  Pose take_pose() {
    if (file_.graph.is_planar) return from_planar(text_.take_numbers<3>("the pose"));
    const Vec3d translation = text_.take_numbers<3>("the pose");
    const auto xyzw = text_.take_numbers<4>("the pose");
    if (!std::isnormal(squared_norm(xyzw))) text_.refuse("the quaternion cannot be normalised");
    return {Rotation{xyzw[3], xyzw.block<3, 1>(0, 0)}.renormalized(), translation};
  }

  /// The upper triangle, row by row.
  Mat6d take_information() {
    const bool is_planar = file_.graph.is_planar;
    const int size = is_planar ? 3 : 6;
    Mat6d information{};
    for (int i = 0; i < size; ++i) {
      for (int j = i; j < size; ++j) {
        const int row = is_planar ? kPlanarErrors[i] : i;
        const int col = is_planar ? kPlanarErrors[j] : j;
        information(row, col) = information(col, row) = text_.take_number("the information matrix");
      }
    }
    return information;
  }

  void number_nodes() {
    std::ranges::stable_sort(vertices_, {}, &Vertex::id);
    for (const Vertex& vertex : vertices_) {
      if (file_.ids.empty() || file_.ids.back() != vertex.id) {
        file_.ids.push_back(vertex.id);
        file_.graph.world_from_node.push_back(vertex.pose);
      } else if (file_.graph.has_start) {
        text_.refuse_line(vertex.line, fmt::format("vertex {} is given twice", vertex.id));
      }
    }
  }

  [[nodiscard]] std::uint32_t node_of(const Mention& mention) const {
    const auto found = std::ranges::lower_bound(file_.ids, mention.id);
    if (found == file_.ids.end() || *found != mention.id) {
      text_.refuse_line(mention.line, fmt::format("the file has no vertex {}", mention.id));
    }
    return static_cast<std::uint32_t>(found - file_.ids.begin());
  }

  TextReader& text_;
  G2oFile file_;
  std::vector<Vertex> vertices_;
  std::vector<Mention> edge_ends_;  // Two an edge.
  std::vector<Mention> fixed_;
};

}  // namespace

G2oFile read_g2o(TextReader& text) { return G2oReader(text).read(); }

std::string format_g2o(const G2oFile& file) {
  std::string text;
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < file.ids.size(); ++i) {
    const Pose& pose = file.graph.world_from_node[i];
    if (file.graph.is_planar) {
      fmt::format_to(out, "{} {} {}\n", kPlanarVertex, file.ids[i],
                     fmt::join(to_planar(pose).entries, " "));
    } else {
      fmt::format_to(out, "{} {} {} {} {}\n", kSpatialVertex, file.ids[i],
                     fmt::join(pose.translation.entries, " "),
                     fmt::join(pose.rotation.v.entries, " "), pose.rotation.w);
    }
  }
  return text + file.constraints;
}

}  // namespace tiepoint
