<!DOCTYPE qgis>
<qgis version="3.22.0">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="-0.05" classificationMax="0.1">
      <rastershader>
        <colorrampshader colorRampType="DISCRETE" classificationMode="2" clip="0">
          <item value="-0.05" color="#9ecae1" alpha="110" label="Clears by more than 5 cm (2 in)" />
          <item value="0" color="#fbe08a" alpha="210" label="Clears by less" />
          <item value="0.05" color="#f59b56" alpha="220" label="Grounds by up to 5 cm (2 in)" />
          <item value="0.1" color="#dc5a26" alpha="225" label="Grounds by up to 10 cm (4 in)" />
          <item value="inf" color="#8c1d04" alpha="230" label="Grounds by more" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
