<!DOCTYPE qgis>
<qgis version="3.22.0">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="8" />
            <Option name="outline_color" type="QString" value="0,133,102,255" />
            <Option name="outline_width" type="QString" value="0.5" />
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true" />
                  <Option name="expression" type="QString" value="coalesce(&quot;decision&quot;, &quot;note&quot;) is not null" />
                  <Option name="type" type="int" value="3" />
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection" />
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <previewExpression>coalesce("inventory_id", "crossing_id", "decision")</previewExpression>
</qgis>
