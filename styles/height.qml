<!DOCTYPE qgis>
<qgis version="3.22.0">
  <pipe>
    <rasterrenderer type="hillshade" band="1" azimuth="315" angle="45" zfactor="1" multidirection="0" opacity="1" />
    <brightnesscontrast brightness="30" contrast="-10" gamma="1" />
    <rasterresampler zoomedInResampler="bilinear" zoomedOutResampler="bilinear" maxOversampling="2" />
  </pipe>
</qgis>
