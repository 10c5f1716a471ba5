<!DOCTYPE qgis>
<qgis version="3.22.0">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="-0.1" classificationMax="0.1">
      <rastershader>
        <colorrampshader colorRampType="DISCRETE" classificationMode="2" clip="0">
          <item value="-0.1" color="#8c1d04" alpha="230" label="Lower by more than 10 cm (4 in)" />
          <item value="-0.03" color="#f59b56" alpha="220" label="Lower by 3 to 10 cm" />
          <item value="0.03" color="#ffffff" alpha="0" label="Within 3 cm (1.2 in)" />
          <item value="0.1" color="#9ecae1" alpha="220" label="Higher by 3 to 10 cm" />
          <item value="inf" color="#1769aa" alpha="230" label="Higher by more" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
