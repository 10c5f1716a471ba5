<!DOCTYPE qgis>
<qgis version="3.22.0">
  <pipe>
    <provider>
      <resampling enabled="true" zoomedInResamplingMethod="bilinear" zoomedOutResamplingMethod="bilinear" maxOversampling="2" />
    </provider>
    <rasterrenderer type="hillshade" band="1" azimuth="315" angle="45" zfactor="2" multidirection="0" opacity="1" />
    <brightnesscontrast brightness="30" contrast="-10" gamma="1" />
    <resamplingStage>resamplingProvider</resamplingStage>
  </pipe>
</qgis>
