<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.calibscope.calibscope</id>
  <name>calibscope</name>
  <summary>Find out why a quantized network lost accuracy</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Opens a neural network's activations from HDF5, NumPy or safetensors files, and draws the threshold of every calibration method on each
      layer's histogram. It names the input, channel or layer that is at fault, and exports the chosen scales for
      ONNX Runtime, TensorRT, AIMET, PPQ or Paddle.
    </p>
  </description>
  <launchable type="desktop-id">org.calibscope.calibscope.desktop</launchable>
  <provides>
    <binary>calibscope</binary>
    <binary>calibscope-cli</binary>
    <mediatype>application/x-calibscope-project</mediatype>
    <mediatype>application/x-calibscope-summary</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
