<annotation>
  <filename>sky_029.jpg</filename>
  <size><width>640</width><height>427</height><depth>3</depth></size>
</annotation>
