<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-calibscope-project">
    <comment>calibscope project</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.calibscope"/>
  </mime-type>
  <mime-type type="application/x-calibscope-summary">
    <comment>calibscope summary</comment>
    <magic><match type="string" offset="0" value="\211CALSUM"/></magic>
    <glob pattern="*.calsum"/>
  </mime-type>
  <mime-type type="application/x-npy">
    <comment>NumPy array</comment>
    <glob pattern="*.npy"/>
  </mime-type>
  <mime-type type="application/x-npz">
    <comment>NumPy archive</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.npz"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>safetensors file</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
</mime-info>
