import ij.ImagePlus;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ImageProcessor;

/** Prints two lines for each file: what ImageJ takes it for, and its samples, plane by plane. */
class OpenInImageJ {
  public static void main(String[] paths) {
    for (String path : paths) {
      ImagePlus image = new Opener().openImage(path);
      Calibration scale = image.getCalibration();
      System.out.println(image.getNFrames() + " " + image.getNSlices() + " " + image.getNChannels() + " "
          + scale.pixelWidth + " " + scale.pixelDepth + " " + scale.frameInterval + " "
          + image.getStack().getShortSliceLabel(1));
      StringBuilder samples = new StringBuilder();
      for (int n = 1; n <= image.getStackSize(); n++) {
        ImageProcessor plane = image.getStack().getProcessor(n);
        for (int i = 0; i < plane.getPixelCount(); i++) {
          if (image.getType() == ImagePlus.COLOR_RGB) {
            for (int shift = 16; shift >= 0; shift -= 8) samples.append(plane.get(i) >> shift & 255).append(' ');
          } else {
            samples.append(scale.getCValue(plane.getf(i))).append(' ');
          }
        }
      }
      System.out.println(samples);
    }
  }
}
