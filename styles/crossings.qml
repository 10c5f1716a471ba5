<!DOCTYPE qgis>
<qgis version="3.22.0" labelsEnabled="1">
  <renderer-v2 type="categorizedSymbol" attr="verdict" enableorderby="1">
    <categories>
      <category value="dangerous" label="Dangerous" symbol="0" render="true" />
      <category value="marginal" label="Marginal" symbol="1" render="true" />
      <category value="clear" label="Clear" symbol="2" render="true" />
      <category value="unknown" label="Unknown" symbol="3" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <data_defined_properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="alpha" type="Map">
                <Option name="active" type="bool" value="true" />
                <Option name="expression" type="QString" value="if(&quot;review&quot; = 'rejected', 25, 100)" />
                <Option name="type" type="int" value="3" />
              </Option>
            </Option>
            <Option name="type" type="QString" value="collection" />
          </Option>
        </data_defined_properties>
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="equilateral_triangle" />
            <Option name="color" type="QString" value="196,50,10,255" />
            <Option name="size" type="QString" value="6.4" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.4" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="marker" alpha="1">
        <data_defined_properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="alpha" type="Map">
                <Option name="active" type="bool" value="true" />
                <Option name="expression" type="QString" value="if(&quot;review&quot; = 'rejected', 25, 100)" />
                <Option name="type" type="int" value="3" />
              </Option>
            </Option>
            <Option name="type" type="QString" value="collection" />
          </Option>
        </data_defined_properties>
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="diamond" />
            <Option name="color" type="QString" value="242,176,30,255" />
            <Option name="size" type="QString" value="5" />
            <Option name="outline_color" type="QString" value="31,41,51,255" />
            <Option name="outline_width" type="QString" value="0.3" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="marker" alpha="1">
        <data_defined_properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="alpha" type="Map">
                <Option name="active" type="bool" value="true" />
                <Option name="expression" type="QString" value="if(&quot;review&quot; = 'rejected', 25, 100)" />
                <Option name="type" type="int" value="3" />
              </Option>
            </Option>
            <Option name="type" type="QString" value="collection" />
          </Option>
        </data_defined_properties>
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="23,105,170,255" />
            <Option name="size" type="QString" value="4" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.4" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="marker" alpha="1">
        <data_defined_properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="alpha" type="Map">
                <Option name="active" type="bool" value="true" />
                <Option name="expression" type="QString" value="if(&quot;review&quot; = 'rejected', 25, 100)" />
                <Option name="type" type="int" value="3" />
              </Option>
            </Option>
            <Option name="type" type="QString" value="collection" />
          </Option>
        </data_defined_properties>
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="square" />
            <Option name="color" type="QString" value="123,135,148,255" />
            <Option name="size" type="QString" value="3.6" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.4" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
    </symbols>
    <orderby>
      <orderByClause asc="1" nullsFirst="1">"priority"</orderByClause>
    </orderby>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="coalesce(&quot;road_name&quot;, &quot;crossing_id&quot;)" isExpression="1" fontFamily="Arial" fontWeight="50" fontSize="9" textColor="31,41,51,255" textOpacity="1">
        <text-buffer bufferDraw="1" bufferSize="0.9" bufferColor="255,255,255,255" bufferOpacity="0.9" />
      </text-style>
      <placement placement="6" dist="3.5" distUnits="MM" />
      <rendering drawLabels="1" scaleVisibility="1" scaleMin="0" scaleMax="50000" />
    </settings>
  </labeling>
  <previewExpression>coalesce("road_name", "crossing_id")</previewExpression>
</qgis>
