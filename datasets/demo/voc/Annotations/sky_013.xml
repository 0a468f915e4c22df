<annotation>
  <filename>sky_013.jpg</filename>
  <size><width>600</width><height>450</height><depth>3</depth></size>
</annotation>
