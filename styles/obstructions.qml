<!DOCTYPE qgis>
<qgis version="3.22.0" hasScaleBasedVisibilityFlag="1" minScale="15000" maxScale="0">
  <renderer-v2 type="categorizedSymbol" attr="kind">
    <categories>
      <category value="ground" label="Bank in the way" symbol="0" render="true" />
      <category value="" label="Foliage or building in the way" symbol="1" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="191,144,84,130" />
            <Option name="outline_color" type="QString" value="115,77,38,255" />
            <Option name="outline_width" type="QString" value="0.3" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="90,174,97,130" />
            <Option name="outline_color" type="QString" value="27,94,50,255" />
            <Option name="outline_width" type="QString" value="0.3" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
