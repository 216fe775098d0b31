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
</mime-info>
