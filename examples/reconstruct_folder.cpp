// Reconstructs a folder of photos, and prints where each was taken.
#include <tiepoint/reconstruct.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: reconstruct_folder PHOTOS OUT\n";
    return 2;
  }
  tiepoint::ReconstructOptions options;
  options.on_message = [](const std::string& message) { std::cerr << message << '\n'; };
  const tiepoint::Reconstruction result = tiepoint::reconstruct(argv[1], argv[2], options);

  for (const tiepoint::PosedImage& image : result.models.front().images) {
    const tiepoint::Vec3d centre = image.cam_from_world.origin();
    std::cout << image.name << ' ' << centre[0] << ' ' << centre[1] << ' ' << centre[2] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
